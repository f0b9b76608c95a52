#include "fleet/selection.h"

#include <inttypes.h>

#include "base/text.h"
#include "fleet/wire.h"

#define MAX_SERVICES	  16
#define MAX_SERVICE_BYTES 1024
/* A statement with attachments travels in the URL, which may hold 16 KiB. */
#define MAX_LISTED_RECORDS 250
#define MAX_STORES	   16

static void list_names(struct selection *selection)
{
	AUTO(map) struct map seen = {};
	struct buf *sql = &selection->choice;
	bool added;

	buf_add_text(sql, "concat(toString(kind), ''");
	for (const char *const *name = selection->plan->request->label_names; name && *name;
	     name++) {
		map_insert(&seen, hash_string(*name, 0), &added);
		if (!added)
			continue;
		vec_push(&selection->names, *name);
		if (text_equal(*name, "service")) {
			buf_add_text(sql, ", service, '\\0'");
			continue;
		}
		buf_add_text(sql, ", label_values[indexOf(label_names, ");
		sql_add_literal(sql, *name);
		buf_add_text(sql, ")], '\\0'");
	}
	buf_add_char(sql, ')');
}

static void add_planned(const struct selection *selection, const struct kind *kinds,
			struct buf *sql)
{
	buf_add_text(sql, " WHERE ");
	fleet_plan_add_ranges(selection->plan, sql);
	if (kinds && kinds != KIND_WALL)
		buf_printf(sql, " AND kind = %d", wire_kind(kinds));
	buf_add_text(sql, " AND record GLOBAL IN planned");
}

/* `choice` is a kind's digit, and then each named label's value with a NUL. */
static int choose(struct selection *selection, struct cursor choice, struct source_set *set,
		  struct error *err)
{
	const struct source_request *request = selection->plan->request;
	struct cursor values = choice;

	set->kind = cursor_u8(&values) == '0' + wire_kind(KIND_CPU) ? KIND_CPU : KIND_OFFCPU;
	vec_for_each(name, &selection->names)
		labels_set(&set->labels, *name, cursor_string(&values));
	if (request->choose &&
	    request->choose(request->context, &set->labels, set->kind, &set->group, err) < 0)
		return error_code(err->code);
	if (set->group == SOURCE_SKIP) {
		selection->any_skipped = true;
		return 0;
	}
	selection->many_groups |= selection->kinds && selection->group != set->group;
	selection->group = set->group;
	selection->kinds =
		selection->kinds && selection->kinds != set->kind ? KIND_WALL : set->kind;
	buf_add_blob(&selection->choices, choice.at, cursor_left(&choice));
	wire_u32(&selection->choices, set->group);
	return 0;
}

static void note_service(struct selection *selection, const char *service)
{
	bool added;

	if (selection->any_service)
		return;
	map_insert(&selection->service_index, hash_string(service, 0), &added);
	if (!added)
		return;
	buf_add_text(&selection->services, selection->services.size ? ", " : "");
	sql_add_literal(&selection->services, service);
	selection->any_service = selection->service_index.count >= MAX_SERVICES ||
				 selection->services.size > MAX_SERVICE_BYTES;
}

/* A choice's list of stores may have been cut, if it is as long as it can be. */
static void note_stores(struct selection *selection, struct cursor *rows, bool chosen)
{
	size_t count = cursor_count(rows);

	selection->any_store |= chosen && count >= MAX_STORES;
	for (; count > 0; count--) {
		uint64_t store = cursor_u64(rows);

		if (chosen)
			map_insert(&selection->stores, store, NULL);
	}
}

static int read_choice(struct selection *selection, struct cursor *rows, struct error *err)
{
	bool listed = selection->plan->request->detail == SOURCE_SETS;
	AUTO(arena) struct arena texts = {};
	struct source_set set = {};
	int result = choose(selection, cursor_blob(rows), &set, err);
	bool chosen = result == 0 && set.group != SOURCE_SKIP;

	for (size_t count = cursor_count(rows); count > 0; count--) {
		const char *service = wire_read_text(rows, &texts);

		if (chosen)
			note_service(selection, service);
	}
	note_stores(selection, rows, chosen);
	if (listed) {
		set.total.weight = cursor_double(rows);
		set.total.samples = cursor_u64(rows);
		for (size_t count = cursor_count(rows); count > 0; count--) {
			const char *name = wire_read_text(rows, &texts);

			if (!*labels_get(&set.labels, name))
				labels_set(&set.labels, name, LABEL_FOLDED);
		}
	}
	if (listed && chosen)
		vec_push(&selection->result->sets, set);
	else
		labels_free(&set.labels);
	return result;
}

static int ask_for_choices(struct selection *selection, struct error *err)
{
	const struct source_request *request = selection->plan->request;
	const struct attachment planned[] = { { "planned", "record UInt64", &selection->records },
					      {} };
	bool listed = request->detail == SOURCE_SETS;
	AUTO(buf) struct buf sql = {};
	AUTO(buf) struct buf reply = {};
	struct cursor rows;

	buf_printf(&sql,
		   "SELECT %s AS reduced, arraySlice(groupUniqArray(service), 1, %d),"
		   " arraySlice(groupUniqArray(store), 1, %d)%s",
		   buf_text(&selection->choice), MAX_SERVICES, MAX_STORES,
		   listed ? ", sum(toFloat64(nanoseconds)), sum(sample_count), label_names"
			    " FROM samples FINAL" :
			    " FROM samples");
	add_planned(selection, request->kind, &sql);
	buf_printf(&sql, " GROUP BY reduced%s", listed ? ", label_names" : "");
	if (clickhouse_select(selection->server, buf_text(&sql), planned, &reply, err) < 0)
		return error_code(err->code);
	for (rows = cursor_over(reply.data, reply.size); cursor_left(&rows);)
		if (read_choice(selection, &rows, err) < 0 ||
		    budget_check(request->budget,
				 reply.size + selection->result->sets.count * KIB(1), err) < 0)
			return error_code(err->code);
	return clickhouse_check_rows(&rows, err);
}

/* With no label named, there is a choice for each kind, and no need to ask. */
static int choose_kinds(struct selection *selection, struct error *err)
{
	for (const struct kind *kind = KIND_CPU; kind <= KIND_OFFCPU; kind++) {
		char digit = (char)('0' + wire_kind(kind));
		struct source_set set = {};

		if (kind_includes(selection->plan->request->kind, kind) &&
		    choose(selection, cursor_over(&digit, 1), &set, err) < 0)
			return error_code(err->code);
	}
	return 0;
}

/* Sets that differ only in labels that were not named make one choice, which must be there once. */
static void drop_repeated_choices(struct selection *selection)
{
	struct cursor rows = cursor_over(selection->choices.data, selection->choices.size);
	AUTO(map) struct map seen = {};
	struct buf unique = {};
	bool added;

	while (cursor_left(&rows)) {
		struct cursor choice = cursor_blob(&rows);
		uint32_t group = cursor_u32(&rows);

		map_insert(&seen, hash_bytes(choice.at, cursor_left(&choice), 0), &added);
		if (added) {
			buf_add_blob(&unique, choice.at, cursor_left(&choice));
			wire_u32(&unique, group);
		}
	}
	buf_free(&selection->choices);
	selection->choices = unique;
}

/* Records are in the sorting key, so a read of a few hosts then skips the rows of the rest. */
static void list_records(struct selection *selection, bool narrowed)
{
	selection->records.size = 0;
	vec_for_each(record, &selection->plan->records)
		if (!narrowed || map_find(&selection->stores, record->store))
			wire_u64(&selection->records, record->key);
}

int selection_make(struct selection *selection, struct error *err)
{
	bool listed = selection->plan->request->detail == SOURCE_SETS;

	if (!selection->plan->records.count)
		return 0;
	list_records(selection, false);
	list_names(selection);
	if (!selection->names.count && !listed)
		return choose_kinds(selection, err);
	if (ask_for_choices(selection, err) < 0)
		return error_code(err->code);
	if (listed)
		drop_repeated_choices(selection);
	list_records(selection, !selection->any_store);
	return 0;
}

void selection_add_cell(const struct selection *selection, struct buf *sql)
{
	const struct source_request *request = selection->plan->request;

	/* Old servers cannot group by a constant across shards. */
	if (selection->many_groups)
		buf_add_text(sql, "lot AS grp, ");
	else
		buf_printf(sql, "toUInt32(kind * 0 + %" PRIu32 ") AS grp, ", selection->group);
	if (selection->result->slices.count > 1)
		buf_printf(sql,
			   "toUInt32(intDiv(greatest(toInt64(first_start) - (%" PRId64
			   "), toInt64(0)), %" PRId64 ")) AS slice",
			   request->window.from, request->step);
	else
		buf_add_text(sql, "toUInt32(step * 0) AS slice");
}

/* Old servers do not use an attachment to search their index, but do use a list. */
static void add_record_list(const struct selection *selection, struct buf *sql)
{
	struct cursor keys = cursor_over(selection->records.data, selection->records.size);
	size_t count = cursor_left(&keys) / sizeof(uint64_t);

	if (!count || count > MAX_LISTED_RECORDS || count == selection->plan->records.count)
		return;
	buf_printf(sql, " AND record IN (%" PRIu64, cursor_u64(&keys));
	while (cursor_left(&keys))
		buf_printf(sql, ",%" PRIu64, cursor_u64(&keys));
	buf_add_char(sql, ')');
}

void selection_add_rows(const struct selection *selection, struct buf *sql)
{
	const struct buf *choice = &selection->choice, *services = &selection->services;

	buf_add_text(sql, " FROM samples FINAL");
	if (selection->many_groups)
		buf_printf(sql, " GLOBAL ALL INNER JOIN choices ON %.*s = choice",
			   (int)choice->size, choice->data);
	add_planned(selection, selection->kinds, sql);
	add_record_list(selection, sql);
	if (selection->any_skipped && services->size && !selection->any_service)
		buf_printf(sql, " AND service IN (%.*s)", (int)services->size, services->data);
	if (selection->any_skipped && !selection->many_groups)
		buf_printf(sql, " AND %.*s GLOBAL IN (SELECT choice FROM choices)",
			   (int)choice->size, choice->data);
}

int selection_select(const struct selection *selection, const char *sql, struct buf *rows,
		     struct error *err)
{
	const struct attachment attachments[] = {
		{ "planned", "record UInt64", &selection->records },
		{ "choices", "choice String, lot UInt32", &selection->choices },
		{},
	};

	return clickhouse_select(selection->server, sql, attachments, rows, err);
}

void selection_free(struct selection *selection)
{
	vec_free(&selection->names);
	buf_free(&selection->choice);
	buf_free(&selection->records);
	buf_free(&selection->choices);
	buf_free(&selection->services);
	map_free(&selection->service_index);
	map_free(&selection->stores);
}
