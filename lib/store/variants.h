/* A variant is the part of one entry that ran at one set of lines. It lists only the depths at
 * which the stack was not at its site's first line. See sites.h. */
#pragma once

#include "store/rows.h"

struct line_choice {
	uint32_t depth, choice; /* the choice is not 0 */
};

struct variant {
	uint64_t row; /* its row_key() */
	struct bucket_entry part;
	uint32_t first_choice, choice_count; /* in the list, by depth */
};

/* All zeroes is an empty one. */
struct variants {
	VEC(struct variant) list;
	VEC(struct line_choice) choices;
};

/* Variants that follow each other in the list. */
struct variant_run {
	struct variant *items;
	size_t count;
};

static inline const struct line_choice *variant_choices(const struct variants *variants,
							const struct variant *variant)
{
	return variant->choice_count ? &variants->choices.items[variant->first_choice] : NULL;
}

/* Sorts by row, node and choices, and sums those that are equal. If they then have many more than
 * one for each entry and `extra` beside, the light ones of each entry are sampled as thin.h says.
 * An entry keeps one at least, and its sums. */
void variants_tidy(struct variants *variants, uint64_t extra, uint64_t seed);

/* One entry's, in a list that is sorted. */
struct variant_run variants_find(const struct variants *variants, uint64_t row, uint32_t node);

/* Shares an entry among its variants in proportion to their parts, which need not add up to it.
 * Replaces `shares` with one for each, some of which may be empty. They add up to the entry. */
void variants_share(struct variant_run run, const struct bucket_entry *entry, entry_vec *shares);

void variants_free(struct variants *variants);
DEFINE_AUTO_VALUE(variants, variants_free);
