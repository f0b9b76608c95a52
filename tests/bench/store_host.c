#include "tests/bench/store_host.h"

#include <math.h>
#include <stdio.h>

#include "base/text.h"

#define FUNCTIONS  30000
#define MIN_DEPTH  10
#define MAX_DEPTH  60
#define STACK_BITS 40
/* Makes about half of a bucket's samples distinct. */
#define COMMON_STACKS_PER_SAMPLE 0.3

static const struct host hosts[] = {
	{ "modelled", 0.6, 4000, 10, 40, 0, 0 },
	{ "heavy", 0.75, 4000, 10, 40, 0, 0 },
	{ "large", 0.6, 32000, 500, 2000, 18000, 50000 },
};

const struct host *host_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(hosts); i++)
		if (text_equal(hosts[i].name, name))
			return &hosts[i];
	return NULL;
}

static uint64_t mix(uint64_t value, uint64_t seed)
{
	return hash_bytes(&value, sizeof(value), seed);
}

static double fraction(uint64_t *seed)
{
	return (double)((mix(++*seed, 0) >> 11) + 1) * 0x1p-53;
}

static int compare_samples(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

void host_draw(const struct host *host, uint64_t count, uint64_t *seed, sample_vec *samples)
{
	double common = MAX(COMMON_STACKS_PER_SAMPLE * host->samples / host->sets, 1);
	double tail = host->growth / (1 - host->growth);

	samples->count = 0;
	while (samples->count < count) {
		/* Set i is drawn about as often as 1 / (i + 1.5). */
		uint64_t set = (uint64_t)pow(host->sets + 1, 1 - fraction(seed)) - 1;
		double stack = common * (pow(fraction(seed), -tail) - 1);

		vec_push(samples, set << STACK_BITS | (uint64_t)fmod(stack, 0x1p40));
	}
	vec_sort(samples, compare_samples);
}

/* Returns the depth. */
static uint32_t make_stack(uint64_t service, uint64_t stack, uint32_t functions[MAX_DEPTH])
{
	uint64_t bits = mix(stack, service);
	uint32_t depth = 0;
	uint32_t more = 30;

	if (stack > 0) {
		depth = make_stack(service, (bits >> 16) % stack, functions);
		more = 1 + (bits & 7);
		depth = CLAMP(depth - (uint32_t)(bits >> 3 & 7), MIN_DEPTH - 1, MAX_DEPTH - more);
	}
	for (; more; more--, depth++)
		functions[depth] = mix(depth, bits) % FUNCTIONS;
	return depth;
}

static uint32_t add_stack(struct bucket *bucket, uint32_t *frames, uint64_t service, uint64_t stack)
{
	uint32_t functions[MAX_DEPTH] = {};
	uint32_t depth = make_stack(service, stack, functions);
	uint32_t node = PROFILE_ROOT;

	for (uint32_t i = 0; i < depth; i++) {
		uint32_t *frame = &frames[functions[i]];
		char name[64];

		if (!*frame) {
			snprintf(name, sizeof(name), "shop::component_%u::handle_function_%u",
				 functions[i] % 97, functions[i]);
			*frame = 1 + profile_frame(bucket->stacks,
						   &(struct frame){ name, .module = "libshop.so" });
		}
		node = profile_child(bucket->stacks, node, *frame - 1);
	}
	return node;
}

static void set_numbered(struct labels *labels, const char *name, uint64_t number)
{
	char value[40];

	snprintf(value, sizeof(value), "%s-%llu", name, (unsigned long long)number);
	labels_set(labels, name, value);
}

static size_t add_row(const struct host *host, struct bucket *bucket, uint64_t set, bool idle)
{
	AUTO(labels) struct labels labels = {};
	uint64_t service = set % host->services;

	labels_set(&labels, "host", host->name);
	labels_set(&labels, "wait", idle ? "idle" : NULL);
	set_numbered(&labels, "service", service);
	set_numbered(&labels, "release", service);
	set_numbered(&labels, "container", service);
	set_numbered(&labels, "pid", set % (host->services * 2ULL));
	set_numbered(&labels, "thread", set / host->services);
	return bucket_row(bucket, idle ? KIND_OFFCPU : KIND_CPU, &labels, HOST_PERIOD);
}

/* A bucket's waits are never exactly its length, but all are charged up to one instant. */
static void add_idle(const struct host *host, struct bucket *bucket, uint32_t *frames,
		     uint64_t *seed)
{
	uint64_t waited = bucket->length + (uint64_t)(fraction(seed) * MILLISECOND);

	for (uint32_t set = 0; set < host->idle_rows; set++) {
		uint64_t threads = host->idle_threads / host->idle_rows +
				   (set < host->idle_threads % host->idle_rows);

		bucket_add(bucket, add_row(host, bucket, set, true),
			   (struct bucket_entry){ add_stack(bucket, frames, set % host->services,
							    set / host->services % 8),
						  threads, .weight = threads * waited });
	}
}

struct bucket *host_bucket(const struct host *host, int64_t start, int64_t length, uint64_t samples,
			   uint64_t *seed)
{
	struct bucket *bucket = bucket_new(start, length);
	AUTO_FREE uint32_t *frames = xcalloc(FUNCTIONS, sizeof(*frames));
	AUTO_FREE sample_vec drawn = {};
	uint64_t each = length / HOST_BUCKET * host->samples / samples;
	uint64_t last_set = UINT64_MAX;
	size_t row = 0;

	bucket->collected = true;
	host_draw(host, samples, seed, &drawn);
	for (size_t i = 0, from = 0; i < drawn.count; i++) {
		uint64_t set = drawn.items[i] >> STACK_BITS;
		uint64_t count = (i + 1 - from) * each;

		if (i + 1 < drawn.count && drawn.items[i + 1] == drawn.items[i])
			continue;
		if (set != last_set)
			row = add_row(host, bucket, set, false);
		bucket_add(bucket, row,
			   (struct bucket_entry){ add_stack(bucket, frames, set % host->services,
							    drawn.items[i] - (set << STACK_BITS)),
						  count, .weight = count * HOST_PERIOD });
		last_set = set;
		from = i + 1;
	}
	add_idle(host, bucket, frames, seed);
	return bucket;
}
