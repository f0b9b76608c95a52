#include "runtimes/go/program.h"

#include "base/text.h"
#include "runtimes/go/code.h"
#include "runtimes/go/pclntab.h"
#include "runtimes/runtime_elf.h"

#define BUILD_INFO_HEADER 32 /* bytes; from Go 1.18 the release follows it */
#define MAX_CODE	  512

static const char *const landmark_names[GO_LANDMARK_COUNT] = {
	[GO_AT_PARK] = "runtime.gopark",
	[GO_AT_RECEIVE] = "runtime.chanrecv1",
	[GO_AT_RECEIVE_OK] = "runtime.chanrecv2",
	[GO_AT_SELECT] = "runtime.selectgo",
	[GO_AT_SOCKET_READ] = "net.(*netFD).Read",
	[GO_AT_MORESTACK] = "runtime.morestack",
	[GO_AT_MORESTACK_NOCTXT] = "runtime.morestack_noctxt",
	[GO_AT_EACH_G] = "runtime.forEachG",
	[GO_AT_STACK_CHECK] = "runtime.stackcheck",
};

/* tests/e2e/test_goroutines.py compares these with each release's debug information. */
static const struct go_layout layouts[GO_NEWEST_READ + 1] = {
	[19] = { 144, 104, 189, 360, 192 }, [20] = { 144, 104, 189, 360, 192 },
	[21] = { 144, 104, 188, 344, 192 }, [22] = { 144, 104, 191, 344, 192 },
	[23] = { 152, 104, 199, 352, 192 }, [24] = { 152, 104, 199, 352, 192 },
	[25] = { 144, 96, 191, 344, 184 },  [26] = { 144, 96, 191, 352, 184 },
};

const struct go_layout *go_layout_of(const struct go_program *program)
{
	return program->minor >= GO_OLDEST_READ && program->minor <= GO_NEWEST_READ ?
		       &layouts[program->minor] :
		       NULL;
}

struct label_source go_label_source(const struct go_program *program)
{
	const struct go_layout *layout = go_layout_of(program);

	return (struct label_source){ program->minor < 24 ? LABELS_GO_MAP : LABELS_GO_SLICE,
				      .offset = program->g_from_thread, layout->m_curg,
				      layout->g_labels };
}

static void read_release(struct cursor info, struct go_program *program)
{
	struct cursor release;
	const char *minor;

	cursor_take(&info, BUILD_INFO_HEADER);
	release = cursor_blob(&info);
	cursor_read(&release, program->release,
		    MIN(cursor_left(&release), sizeof(program->release) - 1));
	if (!text_after(program->release, "go") && !text_after(program->release, "devel"))
		strcpy(program->release, "go1.17 or older");
	minor = text_after(program->release, "go1.");
	program->minor = minor ? strtoul(minor, NULL, 10) : 0;
}

/* Of a function and its wrapper for the other calling convention, the function comes first. */
static void find_landmarks(const struct pclntab *table, struct go_program *program)
{
	for (uint64_t i = 0; i < table->count; i++) {
		struct go_function function = pclntab_function(table, i);
		const char *name = function.origin.name;

		if (!name || (!text_after(name, "runtime.") && !text_after(name, "net.")))
			continue;
		for (size_t j = 0; j < GO_LANDMARK_COUNT; j++)
			if (!program->landmarks[j].size && text_equal(name, landmark_names[j]))
				program->landmarks[j] =
					(struct go_range){ function.start,
							   function.end - function.start };
	}
}

static struct cursor code_of(const struct code_file *file, struct go_range function,
			     uint8_t bytes[MAX_CODE])
{
	size_t size = MIN(function.size, (uint64_t)MAX_CODE);

	return cursor_over(
		bytes,
		runtime_elf_read(file->elf, file->fd, function.start, bytes, size) ? size : 0);
}

void go_program_read(const struct code_file *file, struct go_program *ret)
{
	const struct go_range *landmarks = ret->landmarks;
	uint8_t code[MAX_CODE];
	struct pclntab table;
	struct section info;

	if (!section_find(file->elf, ".go.buildinfo", &info))
		return;
	read_release(section_cursor(&info), ret);
	ret->entry = file->entry;
	if (!go_layout_of(ret) || !pclntab_find(file->elf, &table))
		return;
	find_landmarks(&table, ret);
	ret->text = runtime_elf_segment(file->elf, landmarks[GO_AT_PARK].start);
	ret->allgs = go_code_find_slice(code_of(file, landmarks[GO_AT_EACH_G], code),
					landmarks[GO_AT_EACH_G].start);
	ret->g_from_thread = go_code_find_g(code_of(file, landmarks[GO_AT_STACK_CHECK], code));
}
