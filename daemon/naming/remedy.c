/* Says why frames have no names, and what would give them some. */
#include "naming/symbols.h"

#include "base/units.h"
#include "naming/cache.h"
#include "naming/packages.h"

const char *naming_cause(enum naming naming)
{
	static const char *const causes[NAMING_COUNT] = {
		[NAMING_NAMED] = "named",
		[NAMING_STRIPPED] = "stripped",
		[NAMING_GAP] = "no_symbol",
		[NAMING_PENDING] = "symbols_pending",
		[NAMING_UNREADABLE] = "symbols_unreadable",
		[NAMING_OVER_BUDGET] = "symbols_over_budget",
		[NAMING_NO_JIT_MAP] = "no_jit_map",
	};

	return causes[naming];
}

static void remedy_stripped(const struct symbols *symbols, const struct mapped_file *file,
			    struct buf *out)
{
	const char *package = file && file->names ? file->names->package : NULL;
	const char *id = file ? file->identity.build_id.hex : "";

	buf_printf(out, "%s has no symbol table. ", file ? file->path : "The file");
	if (file && file->key == VDSO_KEY) {
		buf_add_text(out, "Install the kernel's debug package.");
	} else if (package && *package) {
		buf_printf(out, "Install %s", package);
		buf_add_text(out, symbols->options.debuginfod_url_count ? "." :
									  ", or set --debuginfod.");
	} else if (*id) {
		buf_printf(out,
			   "Deploy it unstripped, or put its debug file at "
			   "/usr/lib/debug/.build-id/%.2s/%s.debug.",
			   id, id + 2);
	} else {
		buf_add_text(out, "Deploy it unstripped, or put the file that its .gnu_debuglink "
				  "names beside it.");
	}
}

void symbols_remedy(const struct symbols *symbols, const struct mapped_file *file,
		    enum naming naming, struct buf *out)
{
	const char *problem = !file ? NULL : file->names ? file->names->problem : file->problem;
	const char *path = file && file->path ? file->path : "the file";

	switch (naming) {
	case NAMING_STRIPPED:
		remedy_stripped(symbols, file, out);
		break;
	case NAMING_GAP:
		buf_printf(out,
			   "No symbol of %s covers this code. Give assembly functions .type and "
			   ".size, and keep local symbols.",
			   path);
		break;
	case NAMING_PENDING:
		buf_printf(
			out,
			"The symbols of %s were still being read. Later samples will have names.",
			path);
		break;
	case NAMING_UNREADABLE:
		buf_printf(out, "Cannot read %s: %s. Check it with readelf -s.", path,
			   problem ?: "it is corrupt or gone");
		break;
	case NAMING_OVER_BUDGET:
		buf_printf(out, "The symbols of %s do not fit. Raise --symbol-budget from %s.",
			   path, format_size(symbols->options.budget).text);
		break;
	case NAMING_NO_JIT_MAP:
		buf_add_text(
			out,
			"Have the runtime write a perf map or a jitdump: node --perf-basic-prof, "
			"jcmd PID Compiler.perfmap, "
			"DOTNET_PerfMapEnabled=1, python -X perf, erl +JPperf true.");
		break;
	default:
		break;
	}
}
