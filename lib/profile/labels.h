/* A set of labels, sorted by name, that owns its strings. All zeroes is the empty set.
 * As in Prometheus, an empty value and a missing label are the same thing. */
#pragma once

#include "base/buf.h"
#include "base/vec.h"

#define LABEL_NAME_MAX	64
#define LABEL_VALUE_MAX 256 /* bytes; labels_set() cuts a longer value */

/* A hidden label. It lists, with commas between, the labels of a set that belong to the samples
 * themselves, such as a request's route, and not to their process. It spells each name as its
 * program did, so "http.route" there is the label http_route. */
#define LABEL_OWN "__own__"

/* The own labels of time spent waiting for the other end of a connection. */
#define LABEL_PEER	   "peer"
#define LABEL_PEER_SERVICE "peer_service"
#define LABEL_CALLS	   "calls"
#define CALLS_OVERLAPPING  "overlapping"

/* On `rss`: the lowest limit of the process's cgroups, in bytes, and the name of that cgroup. */
#define LABEL_MEMORY_LIMIT  "memory_limit"
#define LABEL_MEMORY_CGROUP "memory_cgroup"

struct label {
	char *name, *value;
};

struct labels {
	VEC(struct label) pairs;
};

/* A NULL or empty value removes the label. */
void labels_set(struct labels *labels, const char *name, const char *value);

/* "" if absent. */
const char *labels_get(const struct labels *labels, const char *name);

/* Sets each label of `from` in `into`. */
void labels_merge(struct labels *into, const struct labels *from);

/* Stable across runs and hosts. */
uint64_t labels_hash(const struct labels *labels);

/* Whether LABEL_OWN lists this name. */
bool labels_is_own(const struct labels *labels, const char *name);

/* A name as a program spelt it, made fit for a selector: '_' stands for what is not allowed. */
struct label_name {
	char text[LABEL_NAME_MAX + 1];
};

struct label_name label_name_of(const char *spelt, size_t length);

/* Sets the label for a name as spelt, and lists it in LABEL_OWN. Returns false, with no change, if
 * the name is empty or too long, or that list is full. */
bool labels_set_own(struct labels *labels, const char *spelt, const char *value);

/* As labels_hash(), of the set without the samples' own labels. */
uint64_t labels_series_hash(const struct labels *labels);

/* Appends {name="value",...}, which is also a selector for the set. */
void labels_format(const struct labels *labels, struct buf *out);

/* Appends a value in quotes, escaped as a selector needs. */
void label_quote(const char *value, struct buf *out);

/* -EINVAL unless it is [a-zA-Z_][a-zA-Z0-9_]* and short enough. */
MUST_CHECK int label_check_name(const char *name, struct error *err);

void labels_free(struct labels *labels);
DEFINE_AUTO_VALUE(labels, labels_free);
