#include "formats/places.h"

#include <ctype.h>

#include "base/text.h"
#include "profile/namesakes.h"

#define SEVERAL UINT64_MAX

/* "42", "v2", "shop-v2", "build_17" or "blue". Such a folder can also be a part of the program, as
 * api/v2 is, so it is taken for a deploy only while that joins no two files. */
static bool may_be_deploy(const char *folder, size_t length)
{
	AUTO_FREE char *name = xstrndup(folder, length);
	size_t stem = length;

	while (stem && isdigit((unsigned char)name[stem - 1]))
		stem--;
	if (stem == length)
		return text_lists("blue green current", ' ', name);
	stem -= stem && name[stem - 1] == 'v';
	return !stem || name[stem - 1] == '-' || name[stem - 1] == '_';
}

static uint32_t guess_root(const char *path)
{
	uint32_t root = path_guess_root(path);

	/* A relative path, or one in a folder of packages, has been cut already. */
	if ((*path != '/' && !text_after(path, "file:")) || strstr(path, "-packages/") ||
	    strstr(path, "/node_modules/"))
		return root;
	for (const char *folder = path + root, *end; (end = strchr(folder, '/')); folder = end + 1)
		if (may_be_deploy(folder, (size_t)(end - folder)))
			root = (uint32_t)(end + 1 - path);
	return root;
}

/* Notes that `key` stands for `value`, or for SEVERAL once it has stood for two. */
static void note(struct map *meanings, uint64_t key, uint64_t value)
{
	bool added;
	struct map_entry *entry = map_insert(meanings, key, &added);

	entry->value = added || entry->value == value ? value : SEVERAL;
}

static void guess_roots(struct profile *profile)
{
	AUTO(map) struct map files = {};
	AUTO(map) struct map stated = {};

	vec_for_each(frame, &profile->frames) {
		if (!frame->file)
			continue;
		if (frame->root) {
			map_insert(&stated, hash_string(frame->file, 0), NULL);
			continue;
		}
		frame->root = guess_root(frame->file);
		frame->root = frame->file[frame->root] ? frame->root : 0;
		note(&files, hash_string(frame_path(frame), 0), hash_string(frame->file, 0));
	}
	vec_for_each(frame, &profile->frames)
		if (frame->file && !map_find(&stated, hash_string(frame->file, 0)) &&
		    map_find(&files, hash_string(frame_path(frame), 0))->value == SEVERAL)
			frame->root = 0;
}

static uint64_t key_without_twin(struct frame frame)
{
	frame.twin = 0;
	return frame_name_key(&frame) + frame_place_key(&frame);
}

/* Another anonymous function may be in the next file, though it is not in this one. */
static bool is_anonymous(const struct frame *frame)
{
	return text_lists("(anonymous) <anonymous> <lambda> <genexpr> <listcomp> {closure}", ' ',
			  frame_plain_name(frame));
}

static void drop_lone_twins(struct profile *profile)
{
	AUTO(map) struct map twins = {};

	vec_for_each(frame, &profile->frames)
		note(&twins, key_without_twin(*frame), frame->twin);
	vec_for_each(frame, &profile->frames)
		if (!is_anonymous(frame) &&
		    map_find(&twins, key_without_twin(*frame))->value != SEVERAL)
			frame->twin = 0;
}

void profile_guess_places(struct profile *profile)
{
	guess_roots(profile);
	drop_lone_twins(profile);
	profile_reindex_frames(profile);
}
