#include "fleet/choices.h"

#include <inttypes.h>

#include "fleet/wire.h"
#include "tiers/coverage.h"

/* A statement with attachments travels in the URL, which may hold 16 KiB. */
#define MAX_SERVICES	  16
#define MAX_SERVICE_BYTES 1024
#define MAX_STORES	  64

/* The values of one column that the chosen rows have, while they are few enough to list in SQL. */
struct shortlist {
	struct buf literals;
	struct map seen;
	bool overflowed;
};

struct chooser {
	struct row_selection *selection;
	const struct source_request *request;
	struct map picked; /* by hash, the choices that are in the attachment */
	kind_vec kinds;
	struct shortlist services, stores;
};

static void chooser_free(struct chooser *chooser)
{
	map_free(&chooser->picked);
	vec_free(&chooser->kinds);
	buf_free(&chooser->services.literals);
	map_free(&chooser->services.seen);
	buf_free(&chooser->stores.literals);
	map_free(&chooser->stores.seen);
}
DEFINE_AUTO_VALUE(chooser, chooser_free);

static void list_names(struct row_selection *selection)
{
	AUTO(map) struct map seen = {};
	bool added;

	for (const char *const *name = selection->plan->request->label_names; name && *name;
	     name++) {
		map_insert(&seen, hash_string(*name, 0), &added);
		if (added)
			vec_push(&selection->names, *name);
	}
}

/* With `stores`, only their records. */
static void list_records(struct row_selection *selection, const struct map *stores)
{
	bool imports_only = selection->plan->request->detail == SOURCE_COVERAGE;
	const struct layout *oldest = LAYOUT_CURRENT, *newest = layouts;

	selection->records.size = 0;
	vec_for_each(record, &selection->plan->records) {
		if ((imports_only && !record->imported) ||
		    (stores && !map_find(stores, record->store)))
			continue;
		wire_u64(&selection->records, record->key);
		oldest = record->layout < oldest ? record->layout : oldest;
		newest = record->layout > newest ? record->layout : newest;
	}
	selection->layouts = (struct layout_list){ oldest, (size_t)MAX(newest - oldest + 1, 0) };
}

static void add_kind(kind_vec *kinds, const struct kind *kind)
{
	vec_for_each(known, kinds)
		if (*known == kind)
			return;
	if (kind)
		vec_push(kinds, kind);
}

/* Sets that differ only in labels that were not named are one choice, which must be sent once. */
static void pick(struct chooser *chooser, struct cursor choice, const struct source_set *set)
{
	struct row_selection *selection = chooser->selection;
	bool added;

	map_insert(&chooser->picked, hash_bytes(choice.at, cursor_left(&choice), 0), &added);
	if (!added)
		return;
	selection->many_groups |= selection->choices.size && selection->group != set->group;
	selection->group = set->group;
	add_kind(&chooser->kinds, set->kind);
	buf_add_blob(&selection->choices, choice.at, cursor_left(&choice));
	wire_u32(&selection->choices, set->group);
}

static int choose(struct chooser *chooser, struct cursor choice, struct source_set *set,
		  struct error *err)
{
	const struct source_request *request = chooser->request;
	struct cursor values = choice;
	const char *kind = cursor_string(&values);

	if (kind_get(kind, cursor_string(&values), &set->kind, err) < 0)
		return error_wrap(err, "the fleet holds a kind that this release cannot read");
	vec_for_each(name, &chooser->selection->names)
		labels_set(&set->labels, *name, cursor_string(&values));
	while (cursor_left(&values)) {
		const char *own = cursor_string(&values);

		labels_set(&set->labels, own, cursor_string(&values));
	}
	/* Records of format 1 do not say what was folded in them. */
	coverage_note_labels(&chooser->selection->result->coverage, &set->labels);
	if (request->choose &&
	    request->choose(request->context, &set->labels, set->kind, &set->group, err) < 0)
		return error_code(err->code);
	if (set->group == SOURCE_SKIP)
		chooser->selection->any_skipped = true;
	else
		pick(chooser, choice, set);
	return 0;
}

/* Returns true if the caller is to append the literal. ClickHouse cuts each choice's own list at
 * `most`, so a list that reaches that length may lack some. */
static bool shortlist_admits(struct shortlist *list, uint64_t key, size_t most)
{
	bool added = false;

	if (!list->overflowed)
		map_insert(&list->seen, key, &added);
	list->overflowed |= list->seen.count >= most;
	if (added && list->literals.size)
		buf_add_char(&list->literals, ',');
	return added;
}

static void note_holders(struct chooser *chooser, struct cursor services, struct cursor stores)
{
	AUTO(arena) struct arena texts = {};

	while (cursor_left(&services)) {
		const char *service = wire_read_text(&services, &texts);

		if (shortlist_admits(&chooser->services, hash_string(service, 0), MAX_SERVICES))
			sql_add_literal(&chooser->services.literals, service);
	}
	chooser->services.overflowed |= chooser->services.literals.size > MAX_SERVICE_BYTES;
	while (cursor_left(&stores)) {
		uint64_t store = cursor_u64(&stores);

		if (shortlist_admits(&chooser->stores, store, MAX_STORES))
			buf_printf(&chooser->stores.literals, "%" PRIu64, store);
	}
}

/* Labels that the request did not name are shown without their values. */
static void read_listing(struct cursor *rows, struct source_set *set)
{
	AUTO(arena) struct arena texts = {};

	set->total.weight = cursor_double(rows);
	set->total.samples = cursor_u64(rows);
	for (struct cursor names = wire_read_texts(rows); cursor_left(&names);) {
		const char *name = wire_read_text(&names, &texts);

		if (!*labels_get(&set->labels, name))
			labels_set(&set->labels, name, LABEL_FOLDED);
	}
}

static int read_choice(struct chooser *chooser, struct cursor *rows, struct error *err)
{
	bool listed = chooser->request->detail == SOURCE_SETS;
	struct source_set set = {};
	int result = choose(chooser, cursor_blob(rows), &set, err);
	bool chosen = result == 0 && set.group != SOURCE_SKIP;
	struct cursor services = wire_read_texts(rows);
	struct cursor stores = wire_read_numbers(rows);

	if (chosen)
		note_holders(chooser, services, stores);
	if (listed)
		read_listing(rows, &set);
	if (listed && chosen)
		vec_push(&chooser->selection->result->sets, set);
	else
		labels_free(&set.labels);
	return result;
}

static void ask_for_choices(const struct layout *layout, const void *context, struct buf *sql)
{
	const struct row_selection *selection = context;

	buf_add_text(sql, "SELECT ");
	selection_add_choice(selection, layout, sql);
	buf_printf(sql,
		   " AS reduced, arraySlice(groupUniqArray(service), 1, %d),"
		   " arraySlice(groupUniqArray(store), 1, %d)",
		   MAX_SERVICES, MAX_STORES);
	if (selection->plan->request->detail == SOURCE_SETS) {
		buf_printf(sql, ", sum(toFloat64(%s)%s), sum(sample_count), label_names",
			   layout->weight, selection_divisor(selection, layout, MEAN_OVER_WINDOW));
		selection_add_rows(selection, layout, sql);
		buf_add_text(sql, " GROUP BY reduced, label_names");
		return;
	}
	buf_printf(sql, " FROM %s", layout_table(layout, TABLE_SAMPLES));
	selection_add_planned(selection, layout, sql);
	buf_add_text(sql, " GROUP BY reduced");
}

static int choose_among_rows(struct chooser *chooser, struct error *err)
{
	const struct row_selection *selection = chooser->selection;
	AUTO(buf) struct buf sql = {};
	AUTO(buf) struct buf reply = {};
	struct cursor rows;

	layouts_add_union(selection->layouts, ask_for_choices, selection, &sql);
	if (selection_select(selection, buf_text(&sql), &reply, err) < 0)
		return error_code(err->code);
	for (rows = cursor_over(reply.data, reply.size); cursor_left(&rows);)
		if (read_choice(chooser, &rows, err) < 0 ||
		    budget_check(chooser->request->budget,
				 reply.size + selection->result->sets.count * KIB(1), err) < 0)
			return error_code(err->code);
	return clickhouse_check_rows(&rows, err);
}

/* With no label named, there is a choice for each kind, and no need to ask. */
static int choose_among_kinds(struct chooser *chooser, struct error *err)
{
	vec_for_each(kind, &chooser->selection->kinds) {
		AUTO(buf) struct buf choice = {};
		struct source_set set = {};

		buf_printf(&choice, "%s%c%s%c", (*kind)->name, 0, (*kind)->unit, 0);
		if (choose(chooser, cursor_over(choice.data, choice.size), &set, err) < 0)
			return error_code(err->code);
	}
	return 0;
}

/* Old servers do not use an attachment to search their index, but do use a list. */
static void add_shortlist(struct buf *sql, const char *clause, struct shortlist *list)
{
	if (list->literals.size && !list->overflowed)
		buf_printf(sql, " %s IN (%s)", clause, buf_text(&list->literals));
}

static void narrow(struct chooser *chooser)
{
	struct row_selection *selection = chooser->selection;

	selection->kinds.count = 0;
	selection->averaged = false;
	vec_for_each(kind, &chooser->kinds) {
		vec_push(&selection->kinds, *kind);
		selection->averaged |= kind_has_snapshots(*kind);
	}
	if (!selection->any_skipped)
		return;
	add_shortlist(&selection->by_service, "AND service", &chooser->services);
	/* With FINAL, a WHERE would first read and merge the stacks of each store's neighbours.
	 * Rows that repeat each other have one store, so they can be left out before that. */
	add_shortlist(&selection->by_store, "PREWHERE store", &chooser->stores);
	/* A series' snapshots are counted in every record. */
	if (chooser->stores.seen.count && !chooser->stores.overflowed && !selection->averaged)
		list_records(selection, &chooser->stores.seen);
}

int choices_make(struct row_selection *selection, struct error *err)
{
	const struct source_request *request = selection->plan->request;
	const struct kind *kind = request->kind;
	AUTO(chooser) struct chooser chooser = { .selection = selection, .request = request };
	bool by_kind;

	list_records(selection, NULL);
	if (!selection->records.size)
		return 0;
	list_names(selection);
	selection->averaged = !kind || kind_has_snapshots(kind);
	add_kind(&selection->kinds, kind);
	for (size_t i = 0; kind && i < ARRAY_SIZE(kind->parts); i++)
		add_kind(&selection->kinds, kind->parts[i]);
	by_kind = kind && !selection->names.count && request->detail != SOURCE_SETS;
	if ((by_kind ? choose_among_kinds : choose_among_rows)(&chooser, err) < 0)
		return error_code(err->code);
	narrow(&chooser);
	return 0;
}
