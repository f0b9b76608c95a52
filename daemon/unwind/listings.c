#include "unwind/listings.h"

#define LISTING_LASTS SECOND
#define MAX_WAITING   1024

/* The mappings that were last read for one image. */
struct mapping_list {
	uint64_t layout;
	int64_t time;
	mapping_vec mappings;
	VEC(struct copy_record) waiting; /* not empty while a job is at work */
};

static void finish(struct listings *listings, const struct mapping_list *list,
		   const struct copy_record *record)
{
	vec_for_each(mapping, &list->mappings) {
		if (mapping->kind == MAPPING_ANONYMOUS)
			images_meet(listings->images, &record->head);
		copies_add_mapping(listings->copies, &record->head, mapping);
	}
	copies_finish(listings->copies, record);
}

/* For a process that has gone, the last list is the best there is. */
static void read_list(struct job *job)
{
	struct listings *listings = job->context;
	struct mapping_list *list = job->subject;
	struct copy_record newest = vec_last(&list->waiting);
	AUTO_FREE mapping_vec mappings = {};
	struct process_ids ids = job->asker;

	{
		UNLOCKED;
		mapped_list(ids.pid, NULL, &mappings);
		if (!mappings.count)
			mapped_list(ids.pid = (pid_t)newest.head.pid, NULL, &mappings);
	}
	vec_for_each(mapping, &mappings) {
		if (mapping->kind == MAPPING_FILE)
			files_adopt_mapping(listings->images->files, ids, mapping);
	}
	if (mappings.count) {
		vec_free(&list->mappings);
		list->mappings = mappings;
		mappings.items = NULL;
	}
	list->layout = newest.layout;
	list->time = clock_monotonic();
	vec_for_each(record, &list->waiting)
		finish(listings, list, record);
	vec_free(&list->waiting);
}

void listings_finish_copy(struct listings *listings, const struct copy_record *record)
{
	const struct record_head *head = &record->head;
	struct map_entry *entry = map_insert(&listings->by_image, head->image, NULL);
	struct mapping_list *list = entry->pointer ?: xcalloc(1, sizeof(*list));

	entry->pointer = list;
	if (list->layout == record->layout && clock_monotonic() - list->time < LISTING_LASTS) {
		finish(listings, list, record);
		return;
	}
	if (!list->waiting.count)
		jobs_add(listings->images->files->jobs,
			 &(struct job){ read_list, .context = listings, list, .lane = LANE_OPEN,
					.asker = ids_in_record(head) });
	if (list->waiting.count < MAX_WAITING)
		vec_push(&list->waiting, *record);
}

static bool forget_list(struct map_entry *entry, UNUSED void *context)
{
	struct mapping_list *list = entry->pointer;

	if (list->waiting.count || clock_monotonic() - list->time < 2 * LISTING_LASTS)
		return false;
	vec_free(&list->mappings);
	free(list);
	return true;
}

void listings_end_bucket(struct listings *listings)
{
	map_remove_if(&listings->by_image, forget_list, NULL);
}
