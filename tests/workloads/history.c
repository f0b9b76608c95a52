/* history STORE: makes a store, or adds to one, as a daemon would have: rollups and expiry
 * included. Each line of input is an entry, oldest first. Those with one START are one bucket of 10
 * s.
 *
 *     START HOST SERVICE FUNCTION COUNT [KIND [ROUTE]]
 *
 * A count stands for a million of its kind's unit, which is a millisecond of CPU time if no kind is
 * given. ROUTE is a label of the sample's own. */
#include <inttypes.h>
#include <stdio.h>

#include "store/store.h"

#define WORD 32

static int64_t now;
static struct error err;

static struct store_time read_clock(void)
{
	return (struct store_time){ now, now, 1 };
}

static int must(int result)
{
	if (result < 0) {
		fprintf(stderr, "%s\n", err.message);
		exit(1);
	}
	return result;
}

static uint32_t child(struct profile *stacks, uint32_t parent, const char *name)
{
	return profile_child(stacks, parent,
			     profile_frame_named(stacks, name, strlen(name), FRAME_USER));
}

static void add_entry(struct bucket *bucket, const char *text)
{
	char host[WORD], service[WORD], function[WORD], kind[WORD] = "cpu", route[WORD] = "";
	AUTO(labels) struct labels labels = {};
	uint32_t node = child(bucket->stacks, PROFILE_ROOT, "main");
	uint64_t count;

	if (sscanf(text, "%31s %31s %31s %" SCNu64 " %31s %31s", host, service, function, &count,
		   kind, route) < 4)
		abort();
	labels_set(&labels, "host", host);
	labels_set(&labels, "service", service);
	if (*route)
		labels_set_own(&labels, "route", route);
	bucket_add(bucket, bucket_row(bucket, kind_known(kind), &labels, MILLISECOND),
		   (struct bucket_entry){ child(bucket->stacks, node, function), count,
					  count * MILLISECOND });
}

static void store_bucket(const char *path, struct store **store, struct bucket *bucket)
{
	if (!bucket)
		return;
	now = bucket->start + bucket->length;
	if (!*store)
		must(store_open(&(struct store_options){ path, STORE_WRITE, .clock = read_clock },
				store, &err));
	bucket->collected = true;
	must(store_add(*store, bucket, &err));
	while (must(store_maintain(*store, &err)))
		;
	bucket_free(bucket);
}

int main(int argc, char **argv)
{
	AUTO(store) struct store *store = NULL;
	struct bucket *bucket = NULL;
	char line[256], *rest;

	while (fgets(line, sizeof(line), stdin)) {
		int64_t start = strtoll(line, &rest, 10) * SECOND;

		if (!bucket || bucket->start != start) {
			store_bucket(argv[argc - 1], &store, bucket);
			bucket = bucket_new(start, 10 * SECOND);
		}
		add_entry(bucket, rest);
	}
	store_bucket(argv[argc - 1], &store, bucket);
}
