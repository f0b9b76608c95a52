#include "store/fold.h"

#include "base/text.h"
#include "profile/source.h"
#include "store/store.h"

/* Idle threads outweigh all else and matter least. */
#define IDLE_DISCOUNT 1e-6

struct fold_rank {
	uint64_t group, hash;
	double weight;
	struct fold_row *row;
	uint64_t service; /* a hash of its name; 0 for a value that several services have */
	size_t turn;	  /* see rank() */
};

typedef VEC(struct fold_rank) rank_vec;

/* By group, then by turn, then heaviest first. Ties go by hash, so each bucket folds the same ones.
 */
static int compare_ranked(const void *left, const void *right)
{
	const struct fold_rank *a = left;
	const struct fold_rank *b = right;

	if (a->group != b->group || a->turn != b->turn)
		return COMPARE(a->group, b->group) ?: COMPARE(a->turn, b->turn);
	return COMPARE(b->weight, a->weight) ?: COMPARE(a->hash, b->hash);
}

/* Sorts each group by who has the best claim to one of `places`. Half of those go to the heaviest.
 * For the rest the services take turns, each with its heaviest first, so that a service with
 * thousands of threads or processes does not cost the others their few. */
static void rank(rank_vec *ranks, size_t places)
{
	AUTO(map) struct map turns = {};
	size_t first = 0;

	vec_sort(ranks, compare_ranked);
	for (size_t i = 0; i < ranks->count; i++) {
		struct fold_rank *item = &ranks->items[i];
		size_t turn = ++map_insert(&turns, item->group + 3 * item->service, NULL)->value;

		first = item->group == ranks->items[first].group ? first : i;
		item->turn = i - first < places / 2 ? 0 : turn;
	}
	vec_sort(ranks, compare_ranked);
}

static uint64_t fold_label(struct label *pair)
{
	if (text_equal(pair->value, LABEL_FOLDED) || text_equal(pair->name, LABEL_OWN))
		return 0;
	free(pair->value);
	pair->value = xstrdup(LABEL_FOLDED);
	return label_bit(pair->name);
}

static uint64_t pair_hash(const struct label *pair)
{
	return hash_string(pair->value, hash_string(pair->name, 0));
}

/* Fills `surplus` with the hash of each value that is past its name's cap. */
static void find_surplus_values(const rank_vec *rows, struct map *surplus)
{
	AUTO(map) struct map index = {};
	AUTO_FREE rank_vec values = {};

	vec_reserve(&values, rows->count);
	vec_for_each(row, rows) {
		vec_for_each(pair, &row->row->labels.pairs) {
			bool added;
			struct map_entry *entry = map_insert(&index, pair_hash(pair), &added);

			if (added) {
				entry->value = values.count;
				vec_push(&values, { .group = hash_string(pair->name, 0),
						    .hash = entry->key,
						    .service = row->service });
			}
			if (values.items[entry->value].service != row->service)
				values.items[entry->value].service = 0;
			if (!text_equal(pair->value, LABEL_FOLDED))
				values.items[entry->value].weight += row->weight;
		}
	}
	rank(&values, STORE_MAX_LABEL_VALUES);
	for (size_t i = STORE_MAX_LABEL_VALUES; i < values.count; i++)
		if (values.items[i].group == values.items[i - STORE_MAX_LABEL_VALUES].group)
			map_insert(surplus, values.items[i].hash, NULL);
}

static uint64_t cap_values(const rank_vec *rows)
{
	AUTO(map) struct map surplus = {};
	uint64_t changed = 0;

	find_surplus_values(rows, &surplus);
	if (surplus.count == 0)
		return 0;
	vec_for_each(row, rows)
		vec_for_each(pair, &row->row->labels.pairs)
			if (map_find(&surplus, pair_hash(pair)))
				changed |= fold_label(pair);
	return changed;
}

/* The order in which the lightest sets lose their labels. */
enum stage { FOLD_OWN, FOLD_PID, FOLD_THREAD, FOLD_DETAILS, FOLD_SERVICE, FOLD_ALL, STAGE_COUNT };

static enum stage stage_of(const struct labels *labels, const char *name)
{
	if (labels_is_own(labels, name))
		return FOLD_OWN;
	if (text_equal(name, "pid"))
		return FOLD_PID;
	if (text_equal(name, "thread"))
		return FOLD_THREAD;
	if (text_equal(name, "service") || text_equal(name, "release"))
		return FOLD_SERVICE;
	return text_equal(name, "wait") || text_equal(name, "host") ? FOLD_ALL : FOLD_DETAILS;
}

static uint64_t fold_stage(struct labels *labels, enum stage stage)
{
	uint64_t changed = 0;

	vec_for_each(pair, &labels->pairs)
		if (stage_of(labels, pair->name) <= stage)
			changed |= fold_label(pair);
	if (stage != FOLD_ALL)
		return changed;
	/* Sets can still differ in which names they have. */
	labels_free(labels);
	labels_set(labels, "service", LABEL_FOLDED);
	return UINT64_MAX;
}

/* Half of the cap keeps all its labels, whatever happens to the rest. */
static uint64_t cap_sets(rank_vec *rows)
{
	AUTO(map) struct map users = {};
	uint64_t changed = 0;

	vec_for_each(row, rows) {
		row->hash = labels_hash(&row->row->labels);
		map_insert(&users, row->hash, NULL)->value++;
	}
	rank(rows, STORE_MAX_LABEL_SETS / 2);
	for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
		for (size_t i = rows->count;
		     users.count > STORE_MAX_LABEL_SETS && i-- > STORE_MAX_LABEL_SETS / 2;) {
			struct fold_rank *row = &rows->items[i];

			if (--map_insert(&users, row->hash, NULL)->value == 0)
				map_remove(&users, row->hash);
			changed |= fold_stage(&row->row->labels, stage);
			row->hash = labels_hash(&row->row->labels);
			map_insert(&users, row->hash, NULL)->value++;
		}
	}
	return changed;
}

static double worth(const struct fold_row *row)
{
	bool idle = text_equal(labels_get(&row->labels, "wait"), "idle");

	return row->weight * (idle ? IDLE_DISCOUNT : 1);
}

static uint64_t fold_kind(struct fold *fold, const struct kind *kind)
{
	AUTO_FREE rank_vec rows = {};
	uint64_t changed;

	vec_for_each(row, &fold->rows)
		if (row->kind == kind)
			vec_push(&rows, { .weight = worth(row), .row = row });
	if (rows.count <= STORE_MAX_LABEL_VALUES)
		return 0;
	vec_for_each(row, &rows)
		row->service = hash_string(labels_get(&row->row->labels, "service"), 0);
	changed = cap_values(&rows);
	return changed | cap_sets(&rows);
}

uint64_t fold_labels(struct fold *fold)
{
	AUTO(map) struct map kinds = {};
	uint64_t changed = 0;
	bool added;

	vec_for_each(row, &fold->rows) {
		map_insert(&kinds, (uintptr_t)row->kind, &added);
		if (added)
			changed |= fold_kind(fold, row->kind);
	}
	return changed;
}

void fold_free(struct fold *fold)
{
	vec_for_each(row, &fold->rows)
		labels_free(&row->labels);
	vec_free(&fold->rows);
}
