/* Counts the snapshots of levels. The mean of a series is its summed weight divided by the number
 * of buckets that it is in; source.h defines the terms. */
#pragma once

#include "base/map.h"

/* All zeroes is an empty one. */
struct snapshot_counts {
	struct map counts;
	struct map noted; /* in the current record */
	uint64_t record;
};

/* Notes a row, whose series is in `snapshots` of its record's buckets. The other rows of that
 * series in the record say the same, and add nothing. A record's rows must come together. */
void snapshots_note(struct snapshot_counts *counts, uint64_t record, uint64_t series,
		    uint32_t slice, uint64_t snapshots);

/* At least 1. */
uint64_t snapshots_in(const struct snapshot_counts *counts, uint64_t series, uint32_t slice);

void snapshot_counts_free(struct snapshot_counts *counts);
DEFINE_AUTO_VALUE(snapshot_counts, snapshot_counts_free);
