#include "query/episodes.h"

#include "profile/codec.h"
#include "profile/namesakes.h"

static int choose(void *context, const struct labels *labels, struct error *err)
{
	const struct query *query = context;

	return selector_matches(&query->selector, labels, query->budget, err);
}

int query_episodes(struct source *source, const struct query *query, const char *type,
		   int64_t min_length, struct episodes *ret, struct error *err)
{
	struct episode_request request = { type,   query->window, min_length,
					   choose, (void *)query, query->budget };

	return source->episodes(source, &request, ret, err);
}

int episode_read_story(const struct episode_detail *detail, const struct query *query,
		       bool with_lines, struct episode_story *ret, struct error *err)
{
	AUTO_FREE uint32_t *numbers = NULL;
	struct error damage;

	if (episode_story_decode(&detail->story, ret, &damage) < 0) {
		episode_story_free(ret);
		*ret = (struct episode_story){ xstrdup(""), .stacks = profile_new("") };
	}
	numbers = profile_settle(ret->stacks, with_lines);
	if (numbers) {
		ret->node = numbers[ret->node];
		ret->other_node = numbers[ret->other_node];
	}
	return code_rules_apply(&query->filter.rules, ret->stacks, query->budget, err);
}
