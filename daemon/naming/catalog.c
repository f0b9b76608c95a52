#include "naming/catalog.h"

#include <string.h>

#include "base/alloc.h"

#define BUCKETS_KEPT 2

static size_t stack_size(size_t count)
{
	return sizeof(struct raw_stack) + count * sizeof(__u64);
}

struct raw_stack *catalog_stack(struct catalog *catalog, uint64_t id)
{
	struct raw_stack *stack = map_pointer(&catalog->stacks, id);

	if (stack)
		stack->last_used = catalog->bucket;
	return stack;
}

void catalog_add_stack(struct catalog *catalog, const struct stack_record *record)
{
	size_t size = stack_size(record->count);
	struct raw_stack *stack = catalog_stack(catalog, record->id);

	if (stack)
		stack->is_common |= stack->payer != record->payer;
	if (stack || !shares_take(&catalog->bytes, record->payer, size, CATALOG_MAX_STACK_BYTES))
		return;
	stack = xmalloc(size);
	*stack = (struct raw_stack){ catalog->bucket, record->count, record->end,
				     .payer = record->payer };
	memcpy(stack->words, record + 1, record->count * sizeof(__u64));
	map_insert(&catalog->stacks, record->id, NULL)->pointer = stack;
}

static bool forget_stack(struct map_entry *entry, void *context)
{
	struct raw_stack *stack = entry->pointer;
	struct catalog *catalog = context;

	if (catalog->bucket - stack->last_used < BUCKETS_KEPT)
		return false;
	shares_charge(&catalog->bytes, stack->payer, -(int64_t)stack_size(stack->count));
	free(stack);
	return true;
}

void catalog_end_bucket(struct catalog *catalog)
{
	map_remove_if(&catalog->stacks, forget_stack, catalog);
	catalog->bucket++;
}
