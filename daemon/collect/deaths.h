/* Turns what BPF says of dying processes into a bucket's events. bpf/memory/deaths.h says where
 * that comes from. */
#pragma once

#include "bpf/memory/shared.h"
#include "naming/namer.h"
#include "profile/bucket.h"

/* One record for each process. That of an OOM kill has DEATH_BY_OOM, and its stack once known. */
typedef VEC(struct death_record) death_list;

/* Returns false if the user's share of the list is full. */
bool deaths_add(death_list *deaths, struct shares *shares, const struct death_record *record);

/* Keeps the deaths that can be named, and returns how many could not. A kill of which more is yet
 * to be heard moves to `next`, unless that is NULL. */
size_t deaths_seal(death_list *deaths, struct name_sources *sources, death_list *next);

/* As namer_prepare(). */
void deaths_prepare(const death_list *deaths, struct name_sources *sources, int64_t time);

/* A process that is gone at a bucket's end has no `pid` label, unless it lived through an earlier
 * one. These two give it one if it has died, so that its last seconds can be told from those of its
 * siblings. Call them before the samples are labelled, the first for the deaths of later buckets.
 */
void deaths_foresee(const death_list *deaths, struct name_sources *sources);

/* `namer` names stacks in `bucket`. `to_wall` is as for bucket_times_fill(). */
void deaths_fill_bucket(const death_list *deaths, struct namer *namer, int64_t to_wall,
			struct bucket *bucket);
