#include "binary/eh_frame.h"

#include <dwarf.h>

/* Real ones are some 30 bytes. The limit bounds the cost of reading one again and again. */
#define MAX_CIE_SIZE 256

static uint64_t read_number(struct cursor *cursor, uint8_t encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cursor);
	case DW_EH_PE_uleb128:
		return cursor_varint(cursor);
	case DW_EH_PE_sleb128:
		return cursor_sleb128(cursor);
	case DW_EH_PE_udata2:
		return cursor_u16(cursor);
	case DW_EH_PE_sdata2:
		return (int16_t)cursor_u16(cursor);
	case DW_EH_PE_udata4:
		return cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return (int32_t)cursor_u32(cursor);
	default:
		cursor_fail(cursor);
		return 0;
	}
}

/* `here` is the address of the pointer itself. */
static uint64_t read_pointer(struct cursor *cursor, uint8_t encoding, uint64_t here)
{
	uint64_t value = read_number(cursor, encoding);

	if ((encoding & 0xf0) == DW_EH_PE_pcrel)
		return value + here;
	if (encoding & 0xf0)
		cursor_fail(cursor);
	return value;
}

uint64_t eh_frame_address(struct cursor header, uint64_t header_address)
{
	uint8_t version = cursor_u8(&header);
	uint8_t encoding = cursor_u8(&header);

	cursor_take(&header, 2);

	uint64_t address = read_pointer(&header, encoding, header_address + 4);

	return version == 1 && !header.failed ? address : 0;
}

/* What follows an entry's length. */
static struct cursor take_entry(struct cursor *data)
{
	uint64_t length = cursor_u32(data);

	return cursor_slice(data, length == UINT32_MAX ? cursor_u64(data) : length);
}

static bool read_augmentation(struct eh_frame *frames, const char *letters, struct cursor data)
{
	for (const char *letter = letters; *letter; letter++) {
		if (*letter == 'R')
			frames->encoding = cursor_u8(&data);
		else if (*letter == 'P')
			read_number(&data, cursor_u8(&data));
		else if (*letter == 'L')
			cursor_u8(&data);
		else if (*letter == 'S')
			frames->common.is_signal_frame = true;
		else
			break;
	}
	return !data.failed;
}

static bool read_common(struct eh_frame *frames, size_t at)
{
	struct cursor data = frames->data;

	cursor_seek(&data, at);

	struct cursor entry = take_entry(&data);

	if (cursor_left(&entry) > MAX_CIE_SIZE || cursor_u32(&entry) != 0)
		return false;

	uint8_t version = cursor_u8(&entry);
	const char *letters = cursor_string(&entry);
	struct cfi_common *common = &frames->common;

	if ((version != 1 && version != 3) || (letters[0] && letters[0] != 'z'))
		return false;
	common->code_factor = cursor_varint(&entry);
	common->data_factor = cursor_sleb128(&entry);
	common->return_register = version == 1 ? cursor_u8(&entry) : cursor_varint(&entry);
	common->is_signal_frame = false;
	frames->encoding = DW_EH_PE_absptr;
	frames->has_augmentation = letters[0] == 'z';
	if (frames->has_augmentation &&
	    !read_augmentation(frames, letters + 1, cursor_blob(&entry)))
		return false;
	return !entry.failed && cfi_read_initial(common, entry);
}

/* Reads an FDE's CIE and range, and leaves the cursor at its instructions. False for a CIE. */
static bool read_function(struct eh_frame *frames, struct cursor *entry, struct described *ret)
{
	size_t here = entry->at - frames->data.start;
	uint32_t back = cursor_u32(entry);

	if (!back || back > here)
		return false;
	if (!frames->has_common || frames->common_at != here - back) {
		frames->common_at = here - back;
		frames->has_common = read_common(frames, here - back);
	}
	if (!frames->has_common)
		return false;
	ret->start = read_pointer(entry, frames->encoding, frames->address + here + 4);

	uint64_t size = read_number(entry, frames->encoding);

	ret->size = size;
	if (frames->has_augmentation)
		cursor_blob(entry);
	return !entry->failed && size && size <= UINT32_MAX;
}

void eh_frame_list(struct eh_frame *frames, described_vec *out)
{
	struct cursor data = frames->data;

	for (;;) {
		struct described function = { .at = cursor_offset(&data) };
		struct cursor entry = take_entry(&data);

		if (!cursor_left(&entry))
			return;
		if (read_function(frames, &entry, &function))
			vec_push(out, function);
	}
}

void eh_frame_add_rows(struct eh_frame *frames, const struct described *function, uint64_t end,
		       struct rule_rows *rows)
{
	struct cursor data = frames->data;
	struct described again;

	cursor_seek(&data, function->at);

	struct cursor entry = take_entry(&data);

	if (read_function(frames, &entry, &again))
		cfi_add_rows(&frames->common, entry, function->start, end, rows);
}
