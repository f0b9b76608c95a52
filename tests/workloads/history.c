/* history STORE: makes a store as a daemon would have, rollups and expiry included. Each line of
 * input is a bucket of 10 s, oldest first: START HOST SERVICE FUNCTION MILLISECONDS. */
#include <inttypes.h>
#include <stdio.h>

#include "store/store.h"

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

int main(int argc, char **argv)
{
	struct store_options options = { argv[argc - 1], STORE_WRITE, .clock = read_clock };
	AUTO(store) struct store *store = NULL;
	char host[32], service[32], function[32];
	uint64_t count;
	int64_t start;

	while (scanf("%" SCNd64 " %31s %31s %31s %" SCNu64, &start, host, service, function,
		     &count) == 5) {
		AUTO(bucket) struct bucket *bucket = bucket_new(start * SECOND, 10 * SECOND);
		AUTO(labels) struct labels labels = {};
		uint32_t node = child(bucket->stacks, PROFILE_ROOT, "main");

		now = bucket->start + bucket->length;
		if (!store)
			must(store_open(&options, &store, &err));
		bucket->collected = true;
		labels_set(&labels, "host", host);
		labels_set(&labels, "service", service);
		bucket_add(bucket, bucket_row(bucket, KIND_CPU, &labels, MILLISECOND),
			   (struct bucket_entry){ child(bucket->stacks, node, function), count,
						  count * MILLISECOND });
		must(store_add(store, bucket, &err));
		while (must(store_maintain(store, &err)))
			;
	}
}
