#include "documents.h"

#include "test.h"

struct document read_bytes(const void *data, size_t size)
{
	/* A copy with no NUL after it, so that the sanitizer sees a read past the end. */
	AUTO_FREE char *exact = memcpy(xmalloc(size), data, size);
	struct document document = {};
	struct error err = {};

	assert_ok(format_read(exact, size, NULL, &document, &err), &err);
	return document;
}

struct document read_text(const char *text)
{
	return read_bytes(text, strlen(text));
}

struct buf write_as(const char *format, const struct document *document,
		    const struct write_options *options)
{
	const struct format *found = NULL;
	struct error err = {};
	struct buf out = {};

	assert_ok(format_by_name(format, &found, &err), &err);
	assert_ok(format_write(found, document, options, &out, &err), &err);
	buf_text(&out);
	return out;
}

void assert_reads_as(const char *file, const char *folded)
{
	AUTO(document) struct document document = read_text(file);
	AUTO(buf) struct buf text =
		write_as("folded", &(struct document){ .profile = document.profile }, NULL);

	assert_string_equal(text.data, folded);
}

void assert_bytes_refused(const void *data, size_t size, int code, const char *words)
{
	AUTO_FREE char *exact = memcpy(xmalloc(size), data, size);
	AUTO(document) struct document document = {};
	struct error err = {};
	int result = format_read(exact, size, NULL, &document, &err);
	AUTO_FREE char *all = xasprintf("%s; %s", err.message, err.hint);

	assert_contains(all, words);
	assert_int_equal(result, code);
	assert_null(document.profile);
}

void assert_refused(const char *file, int code, const char *words)
{
	assert_bytes_refused(file, strlen(file), code, words);
}

static uint32_t random_stack(uint64_t *seed, struct profile *profile)
{
	static const char *const names[] = {
		"main",		"f<(E)0>::g", "f<(E)1>::g",
		"a b 12",	"[NET 0]",    "operator\"\" _x(char const*)",
		"</script><&>", "naïve 火 🔥", "RegExp:\\b'",
		"(root)",	"{closure}",  "12",
		"x (inlined)",
	};
	uint32_t node = (uint32_t)random_below(seed, profile->nodes.count);

	for (uint64_t more = 1 + random_below(seed, 4); more; more--) {
		struct frame frame = { .name = names[random_below(seed, ARRAY_SIZE(names))],
				       .kind = (enum frame_kind)random_below(seed, FRAME_LABEL),
				       .file = "dir/file.c",
				       .line = 7 };

		node = profile_child(profile, node, profile_frame(profile, &frame));
	}
	return node;
}

struct profile *random_profile(uint64_t *seed, const char *unit, size_t stacks, double step)
{
	struct profile *profile = profile_new(unit);

	while (stacks--) {
		uint32_t node = random_stack(seed, profile);
		double weight = step * (double)(1 + random_below(seed, 1000));

		profile_add(profile, node, weight, 1 + random_below(seed, 50));
	}
	return profile;
}

struct capture *random_capture(uint64_t *seed, size_t threads)
{
	struct capture *capture = capture_new();

	capture->start = 1700000000 * SECOND;
	capture->frequency = 999;
	labels_set(&capture->labels, "service", "shop");
	for (uint32_t i = 0; i < threads; i++) {
		size_t thread = capture_thread(capture, 100, 101 + i, "shop", "worker");
		int64_t time = 0;

		for (uint64_t left = 1 + random_below(seed, 60); left; left--) {
			struct capture_sample sample = { .offset = time };

			sample.duration = (int64_t)(1 + random_below(seed, 2000)) * MICROSECOND;
			sample.node = random_stack(seed, capture->stacks);
			sample.wait = (enum wait_cause)random_below(seed, WAIT_CAUSE_COUNT);
			capture_add(capture, thread, sample);
			time += sample.duration + (random_below(seed, 4) ? 0 : 5 * MILLISECOND);
		}
	}
	capture_finish(capture);
	return capture;
}

uint32_t same_stack(const struct profile *from, uint32_t node, const struct profile *in)
{
	AUTO_FREE id_vec frames = {};
	uint32_t found = PROFILE_ROOT;

	profile_stack(from, node, &frames);
	vec_for_each(id, &frames) {
		const struct frame *frame = &from->frames.items[*id];

		found = profile_find_child(in, found, find_by_name(in, frame));
		assert_true(found != PROFILE_NONE);
	}
	return found;
}

void assert_same_weights(const struct profile *expected, const struct profile *actual, double scale)
{
	for (uint32_t i = 0; i < expected->nodes.count; i++) {
		double weight = expected->nodes.items[i].weight;

		if (weight > 0)
			assert_true(actual->nodes.items[same_stack(expected, i, actual)].weight *
					    scale ==
				    weight);
	}
	assert_true(profile_total(actual).weight * scale == profile_total(expected).weight);
}

uint32_t find_by_name(const struct profile *profile, const struct frame *frame)
{
	for (uint32_t i = 0; i < profile->frames.count; i++)
		if (profile->frames.items[i].kind == frame->kind &&
		    strcmp(profile->frames.items[i].name, frame->name) == 0)
			return i;
	return PROFILE_NONE;
}
