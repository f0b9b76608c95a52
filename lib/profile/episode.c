#include "profile/episode.h"

#define USUAL_DETAIL_BYTES 2048

uint32_t episodes_detail(struct episodes *episodes, const char *type, const struct labels *labels,
			 const void *story, size_t size)
{
	uint64_t hash = hash_bytes(story, size, hash_string(type, labels_hash(labels)));
	bool added;
	struct map_entry *entry = map_insert(&episodes->detail_index, hash, &added);

	if (added) {
		struct episode_detail *detail =
			vec_push(&episodes->details, { hash, .type = xstrdup(type) });

		labels_merge(&detail->labels, labels);
		buf_add(&detail->story, story, size);
		entry->value = episodes->details.count - 1;
	}
	return (uint32_t)entry->value;
}

size_t episodes_bytes(const struct episodes *episodes)
{
	return vec_bytes(&episodes->list) + episodes->details.count * USUAL_DETAIL_BYTES;
}

void episodes_free(struct episodes *episodes)
{
	vec_for_each(detail, &episodes->details) {
		free(detail->type);
		labels_free(&detail->labels);
		buf_free(&detail->story);
	}
	vec_free(&episodes->list);
	vec_free(&episodes->details);
	map_free(&episodes->detail_index);
}

void episode_story_free(struct episode_story *story)
{
	free(MOVE(story->cause));
	profile_free(MOVE(story->stacks));
}
