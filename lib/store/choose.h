/* Asks a request once about each kind and label set that a read meets, and remembers the answers.
 * Failures, those of the request's `choose` too, are the connection's. */
#pragma once

#include "profile/source.h"
#include "store/db.h"
#include "store/rows.h"

#define NO_CHOICE UINT32_MAX

struct set_choice {
	uint32_t group; /* may be SOURCE_SKIP */
	/* Of a level: its series, and whether a cap has folded several series into that one. */
	uint64_t series;
	bool series_folded;

	/* The rest is the reader's. Each index is stored plus one, so that 0 means none. */
	uint32_t listed;      /* its index in the result's sets */
	uint32_t cell, slice; /* the cell that it went to last, and that cell's slice */
};

/* Set the first three members. */
struct set_chooser {
	struct db *db;
	const struct source_request *request;
	struct source_coverage *coverage; /* is told of folded labels */
	struct map index;
	VEC(struct set_choice) choices;
	id_vec of_rows; /* an index in `choices` for each row; NO_CHOICE for one of another kind */
};

/* Fills `of_rows`, and returns whether any row was chosen. */
bool choose_rows(struct set_chooser *chooser, const struct rows *rows);

/* The choice for one of those rows; NULL if its kind is not asked for. */
static inline struct set_choice *choice_of_row(const struct set_chooser *chooser, size_t row)
{
	uint32_t index = chooser->of_rows.items[row];

	return index == NO_CHOICE ? NULL : &chooser->choices.items[index];
}

static inline bool row_is_chosen(const struct set_chooser *chooser, size_t row)
{
	const struct set_choice *choice = choice_of_row(chooser, row);

	return choice && choice->group != SOURCE_SKIP;
}

void set_chooser_free(struct set_chooser *chooser);
