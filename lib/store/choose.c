#include "store/choose.h"

#include "base/text.h"
#include "store/dictionary.h"
#include "store/store.h"

static bool is_series_folded(const struct labels *labels)
{
	vec_for_each(pair, &labels->pairs)
		if (text_equal(pair->value, LABEL_FOLDED) && !labels_is_own(labels, pair->name))
			return true;
	return false;
}

static struct set_choice ask(struct set_chooser *chooser, const struct row *row)
{
	const struct source_request *request = chooser->request;
	AUTO(labels) struct labels labels = {};
	struct set_choice choice = {};
	struct error err = {};

	dictionary_read_set(chooser->db, row->set, &labels);
	coverage_note_labels(chooser->coverage, &labels);
	if (kind_has_snapshots(row->kind)) {
		choice.series = labels_series_hash(&labels) + (uintptr_t)row->kind;
		choice.series_folded = is_series_folded(&labels);
	}
	if (request->choose && db_ok(chooser->db) &&
	    request->choose(request->context, &labels, row->kind, &choice.group, &err) < 0) {
		chooser->db->error = err;
		chooser->db->error.code = error_code(err.code);
	}
	/* The samples may be this selection's, and nobody can tell. */
	if (choice.group == SOURCE_SKIP &&
	    text_equal(labels_get(&labels, "service"), SERVICE_DAMAGED))
		losses_add(&chooser->coverage->losses,
			   &(struct loss){ LOSS_DAMAGED, row->samples });
	return choice;
}

bool choose_rows(struct set_chooser *chooser, const struct rows *rows)
{
	bool any = false;

	chooser->of_rows.count = 0;
	vec_for_each(row, &rows->list) {
		uint32_t *index = vec_push(&chooser->of_rows, NO_CHOICE);
		struct map_entry *entry;
		bool added;

		if (!kind_includes(chooser->request->kind, row->kind))
			continue;
		entry = map_insert(&chooser->index, row_key(row), &added);
		if (added) {
			entry->value = chooser->choices.count;
			vec_push(&chooser->choices, ask(chooser, row));
		}
		*index = (uint32_t)entry->value;
		any |= chooser->choices.items[*index].group != SOURCE_SKIP;
	}
	return any;
}

void set_chooser_free(struct set_chooser *chooser)
{
	map_free(&chooser->index);
	vec_free(&chooser->choices);
	vec_free(&chooser->of_rows);
}
