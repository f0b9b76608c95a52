/* Numbers that take less than whole bytes. Bits fill each byte from its lowest. */
#pragma once

#include "base/buf.h"

/* Set `out`, and end with bits_flush(). */
struct bit_writer {
	struct buf *out;
	uint64_t pending;
	unsigned int count;
};

/* Reading past the end gives zeroes, and leaves `count` negative. */
struct bit_reader {
	const uint8_t *at, *end;
	uint64_t pending;
	int count;
};

/* How many bits the largest of `count` values takes, if they are numbered from 0. */
static inline unsigned int bits_for(uint64_t count)
{
	return count > 1 ? 64 - __builtin_clzll(count - 1) : 0;
}

/* `width` is 32 at most, and the value fits in it. */
static inline void bits_put(struct bit_writer *writer, uint64_t value, unsigned int width)
{
	writer->pending |= value << writer->count;
	for (writer->count += width; writer->count >= 8; writer->count -= 8) {
		buf_add_char(writer->out, (char)writer->pending);
		writer->pending >>= 8;
	}
}

static inline void bits_flush(struct bit_writer *writer)
{
	bits_put(writer, 0, -writer->count % 8);
}

/* The Exp-Golomb code: a value near 2^order takes order + 2 bits, and each doubling two more. */
static inline void bits_put_golomb(struct bit_writer *writer, uint32_t value, unsigned int order)
{
	uint64_t shifted = (uint64_t)value + (UINT64_C(1) << order);
	unsigned int width = 63 - __builtin_clzll(shifted);

	bits_put(writer, 0, width - order);
	bits_put(writer, 1, 1);
	bits_put(writer, shifted - (UINT64_C(1) << width), width);
}

static inline void bits_refill(struct bit_reader *reader)
{
	for (; reader->count <= 56 && reader->at < reader->end; reader->count += 8)
		reader->pending |= (uint64_t)*reader->at++ << reader->count;
}

static inline uint32_t bits_get(struct bit_reader *reader, unsigned int width)
{
	uint64_t value;

	if (reader->count < (int)width)
		bits_refill(reader);
	value = reader->pending & ((UINT64_C(1) << width) - 1);
	reader->pending >>= width;
	reader->count = MAX(reader->count - (int)width, -1);
	return (uint32_t)value;
}

static inline uint32_t bits_get_golomb(struct bit_reader *reader, unsigned int order)
{
	unsigned int zeroes;

	if (reader->count <= 32)
		bits_refill(reader);
	zeroes = __builtin_ctzll(reader->pending | UINT64_C(1) << (32 - order));
	bits_get(reader, zeroes + 1);
	return (uint32_t)(bits_get(reader, zeroes + order) + (UINT64_C(1) << (zeroes + order)) -
			  (UINT64_C(1) << order));
}
