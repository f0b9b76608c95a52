#include "formats/stack_text.h"

#include "base/text.h"
#include "formats/perf_line.h"

/* Both tools print "name+12" or "name+0xc". */
static struct span without_offset(struct span name)
{
	const char *plus = memrchr(name.start, '+', span_length(name));
	const char *at = plus ? plus + 1 : name.end;

	if (!plus || plus == name.start || at == name.end || *at < '0' || *at > '9')
		return name;
	while (at < name.end && *at && strchr("0123456789abcdefx", *at))
		at++;
	return at == name.end ? (struct span){ name.start, plus } : name;
}

/* A line is a name, or in the tools' verbose modes "#0 ADDRESS NAME (MODULE)" or a part of that. */
static struct perf_frame parse_line(struct span line)
{
	struct perf_frame frame = { .symbol = span_trim(line), .module = { line.end, line.end } };
	struct span rest = frame.symbol;
	struct perf_frame parsed;

	if (span_starts_with(rest, "#") && span_find(rest, " "))
		rest = span_trim((struct span){ span_find(rest, " "), rest.end });
	rest.start += span_starts_with(rest, "0x") ? 2 : 0;
	if (perf_parse_frame(rest, span_ends_with(rest, ")") && span_find(rest, " (/"), &parsed) &&
	    span_length(parsed.address) >= 6)
		frame = parsed;
	/* Older bcc tools print Python's b'name'. */
	if (span_length(frame.symbol) > 3 && span_starts_with(frame.symbol, "b'") &&
	    span_ends_with(frame.symbol, "'"))
		frame.symbol = (struct span){ frame.symbol.start + 2, frame.symbol.end - 1 };
	frame.symbol = without_offset(frame.symbol);
	return frame;
}

size_t stack_text_kernel_depth(const struct span *lines, size_t count)
{
	static const char *const entries[] = {
		"entry_SYS",	      "asm_exc_",
		"asm_sysvec_",	      "asm_common_interrupt",
		"ret_from_fork",      "el0t_",
		"el0_sync",	      "secondary_startup_64",
		"common_startup_64",  "__secondary_switched",
		"__primary_switched", "[Missed Kernel Stack]",
	};

	for (; count > 0; count--) {
		struct span name = parse_line(lines[count - 1]).symbol;

		for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
			if (span_starts_with(name, entries[i]))
				return count;
	}
	return 0;
}

int stack_text_add(struct reader *reader, const struct span *lines, size_t count,
		   enum frame_kind kind, uint32_t *node, size_t *depth, struct error *err)
{
	struct profile *profile = reader->document.profile;

	*depth += count;
	if (reader_check_depth(*depth, err) < 0)
		return error_code(err->code);
	while (count--) {
		struct perf_frame line = kind == FRAME_LABEL ?
						 (struct perf_frame){ .symbol = lines[count] } :
						 parse_line(lines[count]);
		AUTO_FREE char *name = NULL;
		AUTO_FREE char *module = NULL;
		struct frame frame = { .name = FRAME_UNKNOWN, .kind = kind };

		if (reader_check_name(span_length(lines[count]), err) < 0 ||
		    reader_spend(reader, 1 + span_length(lines[count]) / 64, err) < 0)
			return error_code(err->code);
		if (span_length(line.symbol))
			frame.name = name = xstrndup(line.symbol.start, span_length(line.symbol));
		if (span_length(line.module)) {
			module = xstrndup(line.module.start, span_length(line.module));
			frame.module = path_base(module);
		}
		*node = profile_child(profile, *node, profile_frame(profile, &frame));
	}
	return 0;
}

bool stack_text_weight(struct span text, double *ret)
{
	text = span_trim(text);
	return span_length(text) && decimal_scan(text.start, text.end, ret) == text.end &&
	       *ret >= 0;
}
