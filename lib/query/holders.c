#include "query/holders.h"

#include "base/text.h"
#include "languages/layer.h"
#include "query/functions.h"

/* The labels that stacks are grouped by, and so the first frames of each. */
#define GROUPS "waiter_service,waiter,service"

/* Returns 0 or 1, or an error. */
static int allows_locks(struct matcher *wait, const struct budget *budget, struct error *err)
{
	const struct selector alone = { { wait, .count = 1 } };
	AUTO(labels) struct labels lock = {};

	labels_set(&lock, "wait", wait_cause_name(WAIT_LOCK));
	return selector_matches(&alone, &lock, budget, err);
}

static int select_holders(struct query *query, struct error *err)
{
	struct selector *selector = &query->selector;
	int allowed = 1;
	size_t kept = 0;

	vec_for_each(matcher, &selector->matchers) {
		if (allowed > 0 && text_equal(matcher->name, "wait"))
			allowed = allows_locks(matcher, query->budget, err);
		if (text_lists("thread,wait", ',', matcher->name)) {
			matcher_free(matcher);
			continue;
		}
		if (text_equal(matcher->name, "service")) {
			free(matcher->name);
			matcher->name = xstrdup("waiter_service");
		}
		selector->matchers.items[kept++] = *matcher;
	}
	selector->matchers.count = kept;
	if (!allowed)
		selector_require(selector, "waiter", ""); /* which no row has */
	return MIN(allowed, 0);
}

static uint32_t group_of(const struct profile *profile, uint32_t node)
{
	while (profile_node_frame(profile, node)->kind != FRAME_LABEL)
		node = profile->nodes.items[node].parent;
	return node;
}

static struct lock_holder new_holder(const struct profile *profile, uint32_t service)
{
	uint32_t waiter = profile->nodes.items[service].parent;

	return (struct lock_holder){
		.waiter_service =
			profile_node_frame(profile, profile->nodes.items[waiter].parent)->name,
		.waiter = profile_node_frame(profile, waiter)->name,
		.service = profile_node_frame(profile, service)->name,
	};
}

static int compare_holders(const void *a, const void *b)
{
	const struct lock_holder *first = a, *second = b;

	return COMPARE(second->waited.weight, first->waited.weight);
}

static void list_holders(const struct profile *profile, struct query_holders *answer)
{
	AUTO_FREE uint32_t *answerers = profile_answerers(profile, NULL);
	AUTO_FREE uint32_t *functions = functions_by_node(profile);
	AUTO(map) struct map index = {};

	for (uint32_t i = 1; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];
		struct lock_holder *holder;
		struct map_entry *entry;
		uint32_t group;
		bool added;

		if (node->weight <= 0)
			continue;
		group = group_of(profile, i);
		entry = map_insert(&index, (uint64_t)group << 32 | functions[answerers[i]], &added);
		if (added) {
			entry->value = answer->list.count;
			vec_push(&answer->list, new_holder(profile, group));
		}
		holder = &answer->list.items[entry->value];
		holder->waited.weight += node->weight;
		holder->waited.samples += node->samples;
		if (node->weight > holder->heaviest) {
			holder->heaviest = node->weight;
			holder->frame = profile_node_frame(profile, answerers[i]);
		}
	}
	vec_sort(&answer->list, compare_holders);
}

int query_holders(struct source *source, struct query *query, struct query_holders *ret,
		  struct error *err)
{
	query->kind = KIND_HOLDER;
	query->lines = true;
	if (select_holders(query, err) < 0 || query_group_by(query, GROUPS, err) < 0 ||
	    query_profile(source, query, false, &ret->stacks, err) < 0)
		return error_code(err->code);
	list_holders(ret->stacks.profile, ret);
	return 0;
}

void holder_format_selector(const struct query *query, const struct lock_holder *holder,
			    struct buf *out)
{
	struct selector borrowed = {};

	vec_for_each(matcher, &query->selector.matchers)
		if (!text_lists(GROUPS, ',', matcher->name))
			vec_push(&borrowed.matchers, *matcher);
	vec_push(&borrowed.matchers, { "service", .value = (char *)holder->service });
	vec_push(&borrowed.matchers, { "waiter_service", .value = (char *)holder->waiter_service });
	vec_push(&borrowed.matchers, { "waiter", .value = (char *)holder->waiter });
	selector_format(&borrowed, out);
	vec_free(&borrowed.matchers);
}

void query_holders_free(struct query_holders *answer)
{
	query_profile_free(&answer->stacks);
	vec_free(&answer->list);
}
