/* Holds one record's labels within STORE_MAX_LABEL_VALUES and STORE_MAX_LABEL_SETS, by turning
 * the lightest values of the services that have most into LABEL_FOLDED. No weight is lost: rows
 * that become alike are summed. */
#pragma once

#include "tiers/tiers.h"

struct fold_row {
	struct labels labels;
	const struct kind *kind;
	double weight;
};

struct fold {
	VEC(struct fold_row) rows;
};

/* Changes labels in place, and returns the label_bit() of each name that it changed. */
uint64_t fold_labels(struct fold *fold);

void fold_free(struct fold *fold);
DEFINE_AUTO_VALUE(fold, fold_free);
