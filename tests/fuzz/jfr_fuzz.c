#include "../unit/recording.h"
#include "formats.h"

/* An edit that moves bytes breaks every size and offset after it, so these only overwrite. Each
 * three bytes are a place and a byte. The first byte of all chooses the sample type. */
static void fuzz_overwritten(const uint8_t *data, size_t size)
{
	static const char *const types[] = { NULL, "wall", "alloc_objects", "lock", "inuse_space" };
	struct budget budget = budget_start(0, MIB(64));
	char labels[] = RECORDED_LABELS;
	struct read_options options = { .budget = &budget,
					.detailed = true,
					.sample_type = types[data[0] % ARRAY_SIZE(types)],
					.jfr_labels = labels,
					.jfr_labels_size = sizeof(labels) - 1 };
	AUTO(document) struct document document = {};
	AUTO(buf) struct buf file = {};
	AUTO_FREE char *exact = NULL;
	struct error err = {};

	record_everything(&file, 10);
	record_everything(&file, 0);
	exact = memcpy(xmalloc(file.size), file.data, file.size);
	for (size_t i = 1; i + 3 <= size; i += 3) {
		size_t at = (data[i] | data[i + 1] << 8) % (file.size + sizeof(labels));

		*(at < file.size ? &exact[at] : &labels[at - file.size]) = (char)data[i + 2];
	}
	if (format_read(exact, file.size, &options, &document, &err) == 0)
		write_and_read_back(&document, size);
	else
		insist(*err.message && !document.profile, "a refusal", &err);
}

/* Real recordings can be the corpus, as an input that starts like one is read as it is. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size == 0 || data[0] == 'F')
		return fuzz_bytes(data, size);
	fuzz_overwritten(data, size);
	return 0;
}
