/* What the fuzzers of file formats share. Each steers its input to one reader, and whatever that
 * accepts must go through every writer and read back. */
#pragma once

#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "formats/format.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void insist(bool holds, const char *what, const struct error *err)
{
	if (holds)
		return;
	fprintf(stderr, "%s: %s\n", what, err->message);
	abort();
}

/* One writer for each input keeps the fuzzer fast. */
static inline void write_and_read_back(const struct document *document, size_t choice)
{
	static const char *const names[] = { "folded", "pprof", "speedscope", "cpuprofile",
					     "json",   "svg",	"grafana" };
	double total = profile_total(document->profile).weight;
	AUTO(document) struct document back = {};
	AUTO(buf) struct buf file = {};
	const struct format *format = NULL;
	struct error err = {};
	int result = format_by_name(names[choice % ARRAY_SIZE(names)], &format, &err);

	insist(result == 0 && isfinite(total), "the total", &err);
	result = format_write(format, document, NULL, &file, &err);
	insist(result == 0 || result == -E2BIG, "writing", &err);
	/* Folded text has no mark of its own, so its names can make it look like anything. */
	if (result < 0 || !format->read || text_equal(format->name, "folded") || total > 1e8 ||
	    (document->capture && document->capture->length > DAY))
		return;
	insist(format_read(file.data, file.size, NULL, &back, &err) == 0, "reading back", &err);
	insist(back.format == format, "detection", &err);
	if (text_equal(format->name, "json"))
		insist(fabs(profile_total(back.profile).weight - total) <= 1e-9 * (total + 1),
		       "the total read back", &err);
}

static inline int fuzz_bytes(const void *data, size_t size)
{
	struct budget budget = budget_start(0, MIB(64));
	AUTO(document) struct document document = {};
	struct error err = {};

	if (format_read(data, size, &(struct read_options){ .budget = &budget }, &document, &err) ==
	    0)
		write_and_read_back(&document, size);
	else
		insist(*err.message && !document.profile, "a refusal", &err);
	return 0;
}

/* A valid file with the input's bytes laid over it and cut into it, so that mutations start deep
 * inside a reader with no corpus. Each four bytes are a place, an operation and a byte. */
static inline int fuzz_edits(const char *sample, size_t length, const uint8_t *data, size_t size)
{
	AUTO(buf) struct buf file = {};
	AUTO_FREE char *exact = NULL;

	buf_add(&file, sample, length);
	for (; size >= 4 && file.size; data += 4, size -= 4) {
		size_t at = (data[0] | data[1] << 8) % file.size;
		size_t run = MIN(data[3], file.size - at);

		buf_reserve(&file, UINT8_MAX);
		if (data[2] % 4 == 0) {
			memmove(file.data + at, file.data + at + run, file.size - at - run);
			file.size -= run;
		} else if (data[2] % 4 < 3) {
			run = data[2] % 4 == 1 ? run : 1;
			memmove(file.data + at + run, file.data + at, file.size - at);
			file.size += run;
		}
		if (data[2] % 4 >= 2)
			file.data[at] = (char)data[3];
	}
	exact = memcpy(xmalloc(file.size), file.data, file.size);
	return fuzz_bytes(exact, file.size);
}

/* The first byte chooses between edits to the sample and bytes as they come. */
static inline int fuzz_reader(const char *sample, size_t length, const uint8_t *data, size_t size)
{
	if (size == 0)
		return fuzz_bytes(sample, length);
	return data[0] % 4 ? fuzz_edits(sample, length, data + 1, size - 1) :
			     fuzz_bytes(data + 1, size - 1);
}

#define FUZZ_READER(sample)                                                 \
	int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)        \
	{                                                                   \
		return fuzz_reader(sample, sizeof(sample) - 1, data, size); \
	}
