#include "push/streams.h"

#define MEMORY	       (10 * MINUTE)
#define DEFAULT_LENGTH (10 * SECOND)
#define MAX_KEYS       200000
#define MAX_REPLICAS   1000

struct stream {
	VEC(struct window) replicas; /* the last window of each */
	int64_t until;		     /* the end of the last bucket that came with no length */
	int64_t seen;
};

bool streams_have_seen(const struct streams *streams, uint64_t key)
{
	return map_find(&streams->seen, key);
}

void streams_note_seen(struct streams *streams, uint64_t key, int64_t now)
{
	if (streams->seen.count >= MAX_KEYS)
		map_clear(&streams->seen);
	map_insert(&streams->seen, key, NULL)->value = (uint64_t)now;
}

static bool forget_stream_before(struct map_entry *entry, void *time)
{
	struct stream *stream = entry->pointer;

	if (stream->seen >= *(const int64_t *)time)
		return false;
	vec_free(&stream->replicas);
	free(stream);
	return true;
}

static struct stream *find_stream(struct streams *streams, uint64_t key, int64_t now)
{
	struct map_entry *entry;
	struct stream *stream;

	if (streams->by_key.count >= MAX_KEYS)
		map_remove_if(&streams->by_key, forget_stream_before, &(int64_t){ INT64_MAX });
	entry = map_insert(&streams->by_key, key, NULL);
	stream = entry->pointer = entry->pointer ?: xcalloc(1, sizeof(*stream));
	stream->seen = now;
	return stream;
}

void streams_fill_length(struct streams *streams, uint64_t key, struct bucket *bucket, int64_t now)
{
	struct stream *stream = find_stream(streams, key, now);
	int64_t since = bucket->start - stream->until;

	stream->until = bucket->start;
	bucket->length = since > 0 && since <= MEMORY ? since : DEFAULT_LENGTH;
	bucket->start -= bucket->length;
}

size_t streams_find_replica(struct streams *streams, uint64_t key, struct window window,
			    int64_t now)
{
	struct stream *stream = find_stream(streams, key, now);
	int64_t slack = (window.to - window.from) / 10;
	struct window *best = NULL;

	/* The one that this window follows most closely. */
	vec_for_each(last, &stream->replicas)
		if (MIN(last->to, window.to) - MAX(last->from, window.from) <= slack &&
		    (!best || llabs(window.from - last->to) < llabs(window.from - best->to)))
			best = last;
	if (!best && stream->replicas.count == MAX_REPLICAS)
		return MAX_REPLICAS;
	best = best ?: vec_push(&stream->replicas, {});
	*best = window;
	return (size_t)(best - stream->replicas.items) + 1;
}

static bool was_seen_before(struct map_entry *entry, void *time)
{
	return (int64_t)entry->value < *(const int64_t *)time;
}

void streams_expire(struct streams *streams, int64_t now)
{
	map_remove_if(&streams->by_key, forget_stream_before, &(int64_t){ now - MEMORY });
	map_remove_if(&streams->seen, was_seen_before, &(int64_t){ now - MEMORY });
}

void streams_free(struct streams *streams)
{
	map_remove_if(&streams->by_key, forget_stream_before, &(int64_t){ INT64_MAX });
	map_free(&streams->by_key);
	map_free(&streams->seen);
}
