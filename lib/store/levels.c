#include "store/levels.h"

void snapshots_note(struct snapshot_counts *counts, uint64_t record, uint64_t series,
		    uint32_t slice, uint64_t snapshots)
{
	uint64_t key = hash_bytes(&slice, sizeof(slice), series);
	bool added;

	if (record != counts->record)
		map_clear(&counts->noted);
	counts->record = record;
	map_insert(&counts->noted, key, &added);
	if (added)
		map_insert(&counts->counts, key, NULL)->value += snapshots;
}

uint64_t snapshots_in(const struct snapshot_counts *counts, uint64_t series, uint32_t slice)
{
	const struct map_entry *entry =
		map_find(&counts->counts, hash_bytes(&slice, sizeof(slice), series));

	return entry ? MAX(entry->value, 1) : 1;
}

void snapshot_counts_free(struct snapshot_counts *counts)
{
	map_free(&counts->counts);
	map_free(&counts->noted);
}
