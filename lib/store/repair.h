/* Taking a record back out of the rollups that hold it. Failures are the writer's.
 *
 * A rollup may be thinned, so nothing can be subtracted from it. It is emptied instead, and its
 * children become roots that are due, so that the background work fills it again. All the while,
 * each sample is in exactly one root, and so queries stay right. */
#pragma once

#include "store/state.h"

/* Deletes a record that has no children, and leaves word of that for a fleet. */
void repair_remove(struct store *store, const struct record *record);

/* A job that looks into one record which a query found damaged, while a rollup's children are still
 * there to make it again. */
store_job store_repair_noted;

/* Reads all of a record, and returns whether it was damaged. A damaged rollup is made again from
 * its children. A record that has none loses its samples, and notes them as a loss. */
bool repair_if_damaged(struct store *store, struct record *record);
