#include "unwind/copies.h"

#include "targets/deadlines.h"

/* BPF's rate limit bounds the number of copies, and these bound their size. */
#define MAX_PAGES (MIB(16) / USER_PAGE)
#define MAX_WORDS (MIB(8) / sizeof(__u64))

static struct copy *copy_for(struct copies *copies, const struct record_head *head)
{
	struct map_entry *entry = map_insert(&copies->by_id, head->copy, NULL);

	if (!entry->pointer) {
		struct copy *copy = xcalloc(1, sizeof(*copy));

		copy->used = clock_monotonic();
		copy->payer = head->payer;
		entry->pointer = copy;
	}
	return entry->pointer;
}

static void drop_stack(struct copies *copies, struct copy *copy)
{
	shares_charge(&copies->pages, copy->payer, -(int64_t)copy->stack.pages.count);
	vec_for_each(page, &copy->stack.pages)
		free(page->words);
	vec_free(&copy->stack.pages);
	vec_free(&copy->stack.mappings);
	copy->awaited = 0;
}

void copies_add_page(struct copies *copies, const struct page_record *record)
{
	if (!shares_take(&copies->pages, record->head.payer, 1, MAX_PAGES))
		return;
	vec_push(&copy_for(copies, &record->head)->stack.pages,
		 (struct copied_page){ record->address,
				       memcpy(xmalloc(USER_PAGE), record->words, USER_PAGE) });
}

void copies_add_mapping(struct copies *copies, const struct record_head *head,
			const struct mapping *mapping)
{
	struct copy *copy = copy_for(copies, head);

	vec_push(&copy->stack.mappings, *mapping);
}

static void refresh_entries(const struct files *files, struct stack_copy *stack)
{
	vec_for_each(mapping, &stack->mappings) {
		const struct mapped_file *file = files_find(files, mapping->file.id);

		if (file && mapping->is_moved)
			mapping->offset +=
				(uint64_t)file->entry.code_offset - mapping->file.code_offset;
		if (file)
			mapping->file = file->entry;
		else if (mapping->file.id)
			mapping->file =
				(struct file_entry){ mapping->file.id, FILE_WANTED,
						     .code_offset = mapping->file.code_offset };
	}
}

static void walk(struct copies *copies, struct copy *copy)
{
	const struct table_space *space = copies->space;
	struct walked_copy walked;
	struct user_stack *stack = &walked.stack;

	refresh_entries(copies->files, &copy->stack);
	copy->awaited = host_walk(&copy->stack,
				  (struct table_cells){ space->cells, space->capacity }, &walked);
	/* A copy holds only so much, and BPF would have read on had it had the table. */
	copy->end = stack->end == STACK_UNREADABLE ? STACK_TABLE_LATE : stack->end;
	shares_charge(&copies->words, copy->payer, -(int64_t)copy->words.count);
	if (!shares_take(&copies->words, copy->payer, stack->count, MAX_WORDS)) {
		stack->count = 0;
		copy->end = STACK_TABLE_LATE;
	}
	vec_resize(&copy->words, stack->count);
	memcpy(copy->words.items, stack->words, stack->count * sizeof(__u64));
	vec_resize(&copy->pointers, stack->count);
	for (size_t i = 0; i < stack->count; i++)
		copy->pointers.items[i] = (uint32_t)walked.pointers[i];
	if (!copy->awaited)
		drop_stack(copies, copy);
}

void copies_finish(struct copies *copies, const struct copy_record *record)
{
	struct copy *copy = copy_for(copies, &record->head);

	copy->stack.regs = record->regs;
	copy->stack.image = record->head.image;
	copy->complete = true;
	copies->walked++;
	walk(copies, copy);
	if (copy->awaited)
		vec_push(&copies->waiting, record->head.copy);
}

void copies_resume(struct copies *copies, uint32_t file)
{
	size_t kept = 0;

	vec_for_each(id, &copies->waiting) {
		struct copy *copy = map_pointer(&copies->by_id, *id);

		if (copy && copy->awaited && copy->awaited == file)
			walk(copies, copy);
		if (copy && copy->awaited)
			copies->waiting.items[kept++] = *id;
	}
	copies->waiting.count = kept;
}

const struct copy *copies_use(struct copies *copies, uint64_t id, int64_t now)
{
	struct copy *copy = map_pointer(&copies->by_id, id);

	if (!copy || !copy->complete)
		return NULL;
	copy->used = now;
	return copy;
}

static void copy_free(struct copies *copies, struct copy *copy)
{
	drop_stack(copies, copy);
	shares_charge(&copies->words, copy->payer, -(int64_t)copy->words.count);
	vec_free(&copy->words);
	vec_free(&copy->pointers);
	free(copy);
}

struct copy_sweep {
	struct copies *copies;
	int64_t now;
};

static bool sweep_copy(struct map_entry *entry, void *context)
{
	const struct copy_sweep *sweep = context;
	struct copy *copy = entry->pointer;

	if (sweep->now - copy->used > WORDS_LIFETIME) {
		copy_free(sweep->copies, copy);
		return true;
	}
	if (sweep->now - copy->used > LONGEST_HOLD)
		drop_stack(sweep->copies, copy);
	return false;
}

void copies_end_bucket(struct copies *copies, int64_t now)
{
	map_remove_if(&copies->by_id, sweep_copy, &(struct copy_sweep){ copies, now });
	copies_resume(copies, 0);
}
