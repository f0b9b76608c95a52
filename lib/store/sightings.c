#include "store/sightings.h"

#include "base/text.h"
#include "store/body.h"
#include "store/dictionary.h"

struct release_sighting {
	const char *service, *release;
	uint64_t nanoseconds, samples;
};

static bool is_named(const char *value)
{
	return *value && !text_equal(value, LABEL_FOLDED);
}

static void add_cpu(struct release_sighting *sighting, const struct bucket_row *row)
{
	if (row->kind != KIND_CPU)
		return;
	vec_for_each(entry, &row->entries) {
		sighting->nanoseconds = add_capped(sighting->nanoseconds, entry->weight);
		sighting->samples = add_capped(sighting->samples, entry->samples);
	}
}

void releases_note_seen(struct db *db, const struct bucket *bucket, const struct fold *fold)
{
	AUTO_FREE VEC(struct release_sighting) seen = {};
	AUTO(map) struct map index = {};

	for (size_t i = 0; i < fold->rows.count; i++) {
		const char *service = labels_get(&fold->rows.items[i].labels, "service");
		const char *release = labels_get(&fold->rows.items[i].labels, "release");
		struct map_entry *entry;
		bool added;

		if (!is_named(service) || !is_named(release))
			continue;
		entry = map_insert(&index, hash_string(release, hash_string(service, 0)), &added);
		if (added) {
			entry->value = seen.count;
			vec_push(&seen, { .service = service, .release = release });
		}
		add_cpu(&seen.items[entry->value], &bucket->rows.items[i]);
	}
	vec_for_each(one, &seen)
		db_run(db,
		       "INSERT INTO releases (service, name, first_seen, last_seen, cpu, samples,"
		       " collected) VALUES (?1,?2,?3,?4,?5,?6,?7) ON CONFLICT DO UPDATE SET"
		       " first_seen = min(first_seen, ?3), last_seen = max(last_seen, ?4),"
		       " cpu = cpu + ?5, samples = samples + ?6, collected = collected OR ?7",
		       DB_TEXT(one->service), DB_TEXT(one->release), DB_INT(bucket->start),
		       DB_INT(bucket->start + bucket->length),
		       DB_INT(MIN(one->nanoseconds, INT64_MAX)),
		       DB_INT(MIN(one->samples, INT64_MAX)), DB_INT(bucket->collected));
}

struct release_search {
	struct body_reader reader;
	const char *service, *release;
	struct map matches; /* for each label set that was read, whether it is of the release */
};

static bool holds_release(struct release_search *search, const struct record *record)
{
	AUTO(rows) struct rows rows = {};

	body_read_totals(&search->reader, record, &rows);
	if (body_forgive(&search->reader))
		return false;
	vec_for_each(row, &rows.list) {
		AUTO(labels) struct labels labels = {};
		bool added;
		struct map_entry *match = map_insert(&search->matches, row->set, &added);

		if (added) {
			dictionary_read_set(search->reader.db, row->set, &labels);
			match->value =
				text_equal(labels_get(&labels, "service"), search->service) &&
				text_equal(labels_get(&labels, "release"), search->release);
		}
		if (match->value)
			return true;
	}
	return false;
}

/* Widens `seen` to take in the release's buckets among the children of `parent`, or among the
 * roots. It looks into a rollup only if that could widen it. */
static void find_seen(struct release_search *search, const struct record *parent,
		      struct window *seen)
{
	struct db *db = search->reader.db;
	AUTO(records) struct records children = {};
	size_t count;

	records_read(db,
		     db_query(db, SELECT_RECORDS "WHERE parent = ? AND tier < ? ORDER BY start",
			      DB_INT(parent ? parent->id : 0),
			      DB_INT(parent ? parent->tier : TIER_COUNT)),
		     &children);
	count = children.list.count;
	/* From both ends inwards, so that most are soon passed over. */
	for (size_t i = 0; i < count; i++) {
		const struct record *child =
			&children.list.items[i % 2 ? count - 1 - i / 2 : i / 2];

		if ((child->times.first >= seen->from && child->times.until <= seen->to) ||
		    !holds_release(search, child))
			continue;
		if (child->divisible) {
			find_seen(search, child, seen);
		} else {
			seen->from = MIN(seen->from, child->times.first);
			seen->to = MAX(seen->to, child->times.until);
		}
	}
}

static void measure_again(struct db *db, const char *service, const char *release)
{
	struct release_search search = { .reader.db = db, .service = service, .release = release };
	struct window seen = { INT64_MAX, 0 };

	find_seen(&search, NULL, &seen);
	body_reader_free(&search.reader);
	map_free(&search.matches);
	if (seen.to) {
		db_run(db,
		       "UPDATE releases SET first_seen = ?, last_seen = ?"
		       " WHERE service = ? AND name = ?",
		       DB_INT(seen.from), DB_INT(seen.to), DB_TEXT(service), DB_TEXT(release));
		return;
	}
	db_run(db, "DELETE FROM releases WHERE service = ? AND name = ?", DB_TEXT(service),
	       DB_TEXT(release));
}

void releases_note_deleted(struct db *db, const struct record *import, const struct labels *labels,
			   struct profile_sum cpu)
{
	const char *service = labels_get(labels, "service");
	const char *release = labels_get(labels, "release");

	db_run(db,
	       "UPDATE releases SET cpu = max(cpu - ?, 0), samples = max(samples - ?, 0)"
	       " WHERE service = ? AND name = ?",
	       DB_INT(MIN(cpu.weight, 0x1p62)), DB_INT(cpu.samples), DB_TEXT(service),
	       DB_TEXT(release));
	/* A verdict that rests on the import no longer holds. */
	db_run(db, "DELETE FROM verdicts WHERE service = ?1 AND ?2 IN (name, base)",
	       DB_TEXT(service), DB_TEXT(release));
	if (db_number(db,
		      "SELECT 1 FROM releases WHERE service = ? AND name = ? AND"
		      " (first_seen >= ? OR last_seen <= ?)",
		      DB_TEXT(service), DB_TEXT(release), DB_INT(import->start),
		      DB_INT(import->times.until)))
		measure_again(db, service, release);
}
