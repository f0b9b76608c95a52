#include "profile/codec.h"

#include "base/cursor.h"
#include "base/gzip.h"

/* Captures are stored. The frames of version 1 end after their kind. */
#define VERSION 2

#define MAX_STORY_BYTES MIB(16)

/* Reads a varint that must be less than `limit`. */
static uint32_t decode_below(struct cursor *in, uint64_t limit)
{
	uint64_t value = cursor_varint(in);

	if (value < limit)
		return (uint32_t)value;
	cursor_fail(in);
	return 0;
}

static void encode_tree(const struct profile *tree, struct buf *out)
{
	buf_add_varint(out, tree->frames.count);
	vec_for_each(frame, &tree->frames) {
		buf_add_string(out, frame_plain_name(frame));
		buf_add_string(out, frame->module);
		buf_add_string(out, frame->file);
		buf_add_varint(out, frame->line);
		buf_add_varint(out, frame->kind);
		buf_add_varint(out, frame->root);
		buf_add_varint(out, frame->twin);
		buf_add_varint(out, frame->at);
	}
	buf_add_varint(out, tree->nodes.count - 1);
	for (size_t i = 1; i < tree->nodes.count; i++) {
		buf_add_varint(out, i - 1 - tree->nodes.items[i].parent);
		buf_add_varint(out, tree->nodes.items[i].frame);
	}
}

/* In version 1, an inlined frame was one function with the plain frame of its name, whatever their
 * modules. It stays so by taking that frame's place. */
static void join_plain_frames(struct frame *frames, size_t count)
{
	AUTO(map) struct map plain = {};

	for (struct frame *frame = frames; frame < frames + count; frame++)
		map_insert(&plain, hash_string(frame->name, frame->kind), NULL)->pointer = frame;
	for (struct frame *frame = frames; frame < frames + count; frame++) {
		const struct frame *whole =
			map_pointer(&plain, hash_string(frame->name, FRAME_USER)) ?:
				map_pointer(&plain, hash_string(frame->name, FRAME_JIT));

		if (frame->kind == FRAME_INLINED && whole) {
			*frame = *whole;
			frame->kind = FRAME_INLINED;
		}
	}
}

static void decode_frames(struct cursor *in, uint64_t version, struct profile *tree)
{
	AUTO_FREE VEC(struct frame) frames = {};

	for (size_t left = cursor_count(in); left && !in->failed; left--) {
		struct frame frame = { .name = cursor_string(in) };

		frame.module = cursor_string(in);
		frame.file = cursor_string(in);
		frame.line = (uint32_t)cursor_varint(in);
		frame.kind = decode_below(in, FRAME_KIND_COUNT);
		frame.of_format_1 = version == 1;
		if (version > 1) {
			frame.root = (uint32_t)cursor_varint(in);
			frame.twin = (uint32_t)cursor_varint(in);
			frame.at = (uint32_t)cursor_varint(in);
		}
		vec_push(&frames, frame);
	}
	if (version == 1 && frames.count)
		join_plain_frames(frames.items, frames.count);
	for (size_t i = 0; i < frames.count && !in->failed; i++)
		if (profile_frame(tree, &frames.items[i]) != i)
			cursor_fail(in);
}

static void decode_tree(struct cursor *in, uint64_t version, struct profile *tree)
{
	size_t count;

	decode_frames(in, version, tree);
	count = cursor_count(in);
	for (uint32_t i = 1; i <= count && !in->failed; i++) {
		uint32_t parent = i - 1 - decode_below(in, i);
		uint32_t frame = decode_below(in, tree->frames.count);

		if (profile_child(tree, parent, frame) != i)
			cursor_fail(in);
	}
}

static void encode_labels(const struct labels *labels, struct buf *out)
{
	buf_add_varint(out, labels->pairs.count);
	vec_for_each(pair, &labels->pairs) {
		buf_add_string(out, pair->name);
		buf_add_string(out, pair->value);
	}
}

static void decode_labels(struct cursor *in, struct labels *labels)
{
	for (size_t left = cursor_count(in); left && !in->failed; left--) {
		const char *name = cursor_string(in);

		labels_set(labels, name, cursor_string(in));
	}
}

static int check_end(const struct cursor *in, const char *what, struct error *err)
{
	if (in->failed || cursor_left(in))
		return error_set(err, -EBADMSG, "the %s is corrupt at byte %zu", what,
				 cursor_offset(in));
	return 0;
}

/* Times pass only between the daemon's two processes, so they go as they lie in memory. */
#define encode_array(vec, out) buf_add_blob(out, (vec)->items, (vec)->count *vec_item_size(vec))
#define decode_array(in, vec)                                                         \
	({                                                                            \
		struct cursor bytes_ = cursor_blob(in);                               \
		vec_resize(vec, cursor_left(&bytes_) / vec_item_size(vec));           \
		cursor_read(&bytes_, (vec)->items, (vec)->count *vec_item_size(vec)); \
	})

static void encode_episodes(const struct episodes *episodes, struct buf *out)
{
	buf_add_varint(out, episodes->details.count);
	vec_for_each(detail, &episodes->details) {
		buf_add_string(out, detail->type);
		encode_labels(&detail->labels, out);
		buf_add_blob(out, detail->story.data, detail->story.size);
	}
	encode_array(&episodes->list, out);
}

static void decode_episodes(struct cursor *in, struct episodes *episodes)
{
	for (size_t left = cursor_count(in); left && !in->failed; left--) {
		AUTO(labels) struct labels labels = {};
		const char *type = cursor_string(in);
		struct cursor story;

		decode_labels(in, &labels);
		story = cursor_blob(in);
		if (!in->failed)
			episodes_detail(episodes, type, &labels, story.at, cursor_left(&story));
	}
	decode_array(in, &episodes->list);
	vec_for_each(episode, &episodes->list)
		if (episode->detail >= episodes->details.count)
			cursor_fail(in);
}

void bucket_encode(const struct bucket *bucket, struct buf *out)
{
	buf_add_zigzag(out, bucket->start);
	buf_add_zigzag(out, bucket->length);
	buf_add_varint(out, bucket->collected);
	buf_add_varint(out, bucket->timed);
	encode_array(&bucket->stretches, out);
	encode_episodes(&bucket->episodes, out);
	encode_tree(bucket->stacks, out);
	buf_add_varint(out, bucket->rows.count);
	vec_for_each(row, &bucket->rows) {
		buf_add_string(out, row->kind->name);
		buf_add_string(out, row->kind->unit);
		buf_add_zigzag(out, row->period);
		encode_labels(&row->labels, out);
		buf_add_varint(out, row->entries.count);
		vec_for_each(entry, &row->entries) {
			buf_add_varint(out, entry->node);
			buf_add_varint(out, entry->samples);
			buf_add_varint(out, entry->weight);
			buf_add_varint(out, entry->events);
		}
		encode_array(&row->times, out);
	}
	buf_add_varint(out, bucket->losses.count);
	vec_for_each(loss, &bucket->losses) {
		buf_add_string(out, loss->cause);
		buf_add_varint(out, loss->count);
	}
}

static void decode_row(struct cursor *in, struct bucket *bucket)
{
	AUTO(labels) struct labels labels = {};
	const char *name = cursor_string(in);
	const char *unit = cursor_string(in);
	int64_t period = cursor_zigzag(in);
	const struct kind *kind;
	struct error err = {};
	size_t row;

	if (kind_get(name, unit, &kind, &err) < 0) {
		cursor_fail(in);
		return;
	}
	decode_labels(in, &labels);
	row = bucket_row(bucket, kind, &labels, period);
	for (size_t left = cursor_count(in); left && !in->failed; left--) {
		struct bucket_entry entry = { .node = decode_below(in,
								   bucket->stacks->nodes.count) };

		entry.samples = cursor_varint(in);
		entry.weight = cursor_varint(in);
		entry.events = cursor_varint(in);
		bucket_add(bucket, row, entry);
	}
	decode_array(in, &bucket->rows.items[row].times);
	vec_for_each(time, &bucket->rows.items[row].times)
		if (time->node >= bucket->stacks->nodes.count)
			cursor_fail(in);
}

int bucket_decode(const void *data, size_t size, struct bucket **ret, struct error *err)
{
	struct cursor in = cursor_over(data, size);
	AUTO(bucket) struct bucket *bucket = bucket_new(cursor_zigzag(&in), 0);

	bucket->length = cursor_zigzag(&in);
	bucket->collected = decode_below(&in, 2);
	bucket->timed = decode_below(&in, 2);
	decode_array(&in, &bucket->stretches);
	decode_episodes(&in, &bucket->episodes);
	decode_tree(&in, VERSION, bucket->stacks);
	for (size_t left = cursor_count(&in); left && !in.failed; left--)
		decode_row(&in, bucket);
	for (size_t left = cursor_count(&in); left && !in.failed; left--) {
		const char *cause = cursor_string(&in);

		bucket_add_loss(bucket, cause, cursor_varint(&in));
	}
	if (check_end(&in, "bucket", err) < 0)
		return -EBADMSG;
	*ret = MOVE(bucket);
	return 0;
}

void episode_story_encode(const struct episode_story *story, struct buf *out)
{
	AUTO(buf) struct buf plain = {};

	buf_add_varint(&plain, VERSION);
	buf_add_string(&plain, story->cause);
	encode_tree(story->stacks, &plain);
	buf_add_varint(&plain, story->node);
	buf_add_varint(&plain, story->other_node);
	gzip_compress(plain.data, plain.size, out);
}

int episode_story_decode(const struct buf *bytes, struct episode_story *ret, struct error *err)
{
	AUTO(buf) struct buf plain = {};
	struct cursor in;

	if (gzip_inflate(bytes->data, bytes->size, MAX_STORY_BYTES, NULL, &plain, err) < 0)
		return error_code(err->code);
	in = cursor_over(plain.data, plain.size);
	if (cursor_varint(&in) != VERSION)
		return error_set(err, -EBADMSG, "the episode has an unknown version");
	ret->cause = xstrdup(cursor_string(&in));
	ret->stacks = profile_new(UNIT_NANOSECONDS);
	decode_tree(&in, VERSION, ret->stacks);
	ret->node = decode_below(&in, ret->stacks->nodes.count);
	ret->other_node = decode_below(&in, ret->stacks->nodes.count);
	return check_end(&in, "episode", err);
}

static void encode_thread(const struct capture_thread *thread, struct buf *out)
{
	int64_t previous = 0;

	buf_add_varint(out, thread->pid);
	buf_add_varint(out, thread->tid);
	buf_add_string(out, thread->process);
	buf_add_string(out, thread->name);
	buf_add_varint(out, thread->samples.count);
	vec_for_each(sample, &thread->samples) {
		buf_add_zigzag(out, sample->offset - previous);
		buf_add_zigzag(out, sample->duration);
		buf_add_varint(out, sample->node);
		buf_add_varint(out, sample->wait);
		previous = sample->offset;
	}
}

void capture_encode(const struct capture *capture, struct buf *out)
{
	buf_add_varint(out, VERSION);
	buf_add_zigzag(out, capture->start);
	buf_add_zigzag(out, capture->length);
	buf_add_varint(out, capture->frequency);
	buf_add_varint(out, capture->lost);
	encode_labels(&capture->labels, out);
	encode_tree(capture->stacks, out);
	buf_add_varint(out, capture->threads.count);
	vec_for_each(thread, &capture->threads)
		encode_thread(thread, out);
}

static void decode_thread(struct cursor *in, struct capture *capture)
{
	uint32_t pid = (uint32_t)cursor_varint(in);
	uint32_t tid = (uint32_t)cursor_varint(in);
	const char *process = cursor_string(in);
	size_t thread = capture_thread(capture, pid, tid, process, cursor_string(in));
	struct capture_sample sample = {};

	for (size_t left = cursor_count(in); left && !in->failed; left--) {
		if (__builtin_add_overflow(sample.offset, cursor_zigzag(in), &sample.offset))
			cursor_fail(in);
		sample.duration = cursor_zigzag(in);
		sample.node = decode_below(in, capture->stacks->nodes.count);
		sample.wait = decode_below(in, WAIT_CAUSE_COUNT);
		capture_add(capture, thread, sample);
	}
}

int capture_decode(const void *data, size_t size, struct capture **ret, struct error *err)
{
	struct cursor in = cursor_over(data, size);
	AUTO(capture) struct capture *capture = capture_new();
	uint64_t version = cursor_varint(&in);

	if (version < 1 || version > VERSION)
		return error_set(err, -EBADMSG, "the capture has an unknown version");
	capture->start = cursor_zigzag(&in);
	capture->length = cursor_zigzag(&in);
	capture->frequency = (uint32_t)cursor_varint(&in);
	capture->lost = cursor_varint(&in);
	decode_labels(&in, &capture->labels);
	decode_tree(&in, version, capture->stacks);
	for (size_t left = cursor_count(&in); left && !in.failed; left--)
		decode_thread(&in, capture);
	if (check_end(&in, "capture", err) < 0)
		return -EBADMSG;
	*ret = MOVE(capture);
	return 0;
}
