#include "profile/lines.h"

static uint32_t frame_at(struct line_placer *placer, uint32_t function, struct frame_line line)
{
	struct profile *profile = placer->profile;
	struct map_entry *known;
	bool added;

	if (!line.at)
		return function;
	profile->frames.items[function].line = line.first;
	known = map_insert(&placer->frames, (uint64_t)function << 32 | line.at, &added);
	if (added) {
		struct frame frame = profile->frames.items[function];

		frame.at = line.at;
		known->value = profile_frame(profile, &frame);
	}
	return (uint32_t)known->value;
}

uint32_t line_placer_add(struct line_placer *placer, const id_vec *functions,
			 const struct frame_line *lines, size_t line_count)
{
	uint32_t node = PROFILE_ROOT;

	for (size_t depth = 0; depth < functions->count; depth++) {
		struct frame_line line = depth < line_count ? lines[depth] : (struct frame_line){};
		uint32_t function = functions->items[depth];

		if (depth < placer->last.count && (placer->last.items[depth].function != function ||
						   placer->last.items[depth].at != line.at))
			placer->last.count = depth;
		if (depth == placer->last.count)
			vec_push(&placer->last,
				 { function, line.at,
				   profile_child(placer->profile, node,
						 frame_at(placer, function, line)) });
		node = placer->last.items[depth].node;
	}
	return node;
}

void line_placer_free(struct line_placer *placer)
{
	map_free(&placer->frames);
	vec_free(&placer->last);
}

void division_start(struct division_writer *writer, const struct bucket_entry *parts, size_t count)
{
	writer->last.count = 0;
	writer->has_samples = count > 1;
	writer->has_weights = false;
	for (size_t i = 0; i < count && writer->has_samples; i++)
		writer->has_weights |= !parts[i].samples ||
				       (unsigned __int128)parts[i].weight * parts->samples !=
					       (unsigned __int128)parts->weight * parts[i].samples;
	buf_add_varint(writer->out, 2 * count + writer->has_weights);
}

void division_add(struct division_writer *writer, const struct bucket_entry *part,
		  const frame_line_vec *lines)
{
	size_t count = lines->count, same = 0;

	while (count && !lines->items[count - 1].at)
		count--;
	while (same < MIN(count, writer->last.count) &&
	       memcmp(&lines->items[same], &writer->last.items[same], sizeof(*lines->items)) == 0)
		same++;
	if (writer->has_samples) {
		buf_add_varint(writer->out, part->samples);
		buf_add_varint(writer->out, same);
	}
	if (writer->has_weights)
		buf_add_varint(writer->out, part->weight);
	buf_add_varint(writer->out, count - same);
	for (writer->last.count = same; writer->last.count < count;) {
		struct frame_line line = *vec_push(&writer->last, lines->items[writer->last.count]);

		buf_add_varint(writer->out, line.at);
		if (line.at)
			buf_add_zigzag(writer->out, (int64_t)line.at - line.first);
	}
}

void division_open(struct division_reader *reader, struct cursor bytes)
{
	uint64_t word = cursor_left(&bytes) ? cursor_varint(&bytes) : 2;

	*reader = (struct division_reader){ bytes, word / 2, word / 2 > 1, word % 2,
					    .lines = reader->lines };
	reader->lines.count = 0;
}

bool division_next(struct division_reader *reader)
{
	struct cursor *in = &reader->bytes;
	size_t same;

	if (!reader->parts_left || in->failed)
		return false;
	reader->parts_left--;
	reader->share.samples = reader->has_samples ? cursor_varint(in) : 1;
	same = reader->has_samples ? cursor_varint(in) : 0;
	reader->share.weight =
		(double)(reader->has_weights ? cursor_varint(in) : reader->share.samples);
	reader->lines.count = MIN(same, reader->lines.count);
	for (size_t more = cursor_left(in) ? cursor_count(in) : 0; more; more--) {
		uint32_t at = (uint32_t)cursor_varint(in);

		vec_push(&reader->lines, { at, at ? at - (uint32_t)cursor_zigzag(in) : 0 });
	}
	return !in->failed;
}
