/* Searches for labels as BPF does, in memory that is the input, and reads an OpenTelemetry context
 * whose payload is the input. No label but those that were named may come of it. */
#include "base/text.h"
#include "process_memory.h"
#include "runtimes/label_search.h"
#include "runtimes/otel/context.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct label_keys keys = { 2, { { 1, { 'a' } }, { 2, { 'b' | 'c' << 8 } } } };

static void read_context(size_t size, struct label_source *source)
{
	const uint64_t header[] = { 0x5854435f4c45544f, 2 | (uint64_t)size << 32, 1, 0 };
	uint64_t published = 0;

	laid_out = cursor_over(header, sizeof(header));
	otel_read_keys(NULL, (uintptr_t)header, &keys, &published, source);
	laid_out = (struct cursor){};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size), found;
	struct label_source source = { cursor_u8(&input) % 3, .indexes = { 0, 1, LABEL_NO_INDEX } };
	struct own_labels labels = {};

	process_memory = input;
	read_context(cursor_left(&input), &source);
	found = cursor_over(labels.text, labels_search(NULL, &keys, &source, USER_PAGE, &labels));
	while (cursor_left(&found)) {
		const char *name = cursor_string(&found);

		cursor_string(&found);
		if (found.failed || !(text_equal(name, "a") || text_equal(name, "bc")))
			abort();
	}
	return 0;
}
