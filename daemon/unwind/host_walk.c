#include "unwind/host_walk.h"

#include "bpf/unwind/position.h"

#define UNWIND_FUNCTION static

struct unwind_walk {
	const struct stack_copy *copy;
	struct table_cells tables;
	uint64_t image;
	uint32_t max_words, failed;
	struct walk_position at;
	struct mapping mapping;
	struct unwind_rule rule;
	struct user_stack stack;
};

static const __u32 *walk_table_line(const struct unwind_walk *walk, __u32 line)
{
	size_t cell = (size_t)line * TABLE_LINE_CELLS;

	return cell < walk->tables.count ? walk->tables.cells + cell : NULL;
}

static __u64 walk_stack_word(struct unwind_walk *walk, __u64 address)
{
	__u64 word = 0;

	vec_for_each(page, &walk->copy->pages) {
		if (address - page->address <= USER_PAGE - sizeof(word)) {
			memcpy(&word, (const char *)page->words + (address - page->address),
			       sizeof(word));
			return word;
		}
	}
	walk->failed = 1;
	return word;
}

#define walk_word walk_stack_word

#include "bpf/unwind/step.h"

#include "bpf/runtimes/go/go.h"

/* A goroutine that is not in the copy looks to go_step() like one that has ended. */
static int walk_known_frame(struct unwind_walk *walk)
{
	int end = walk_plain_frame(walk);

	if (end != STACK_RUNTIME || walk->rule.kind != RULE_GOROUTINE)
		return end;
	return go_step(walk) == STACK_GOES_ON ? STACK_GOES_ON : STACK_RUNTIME;
}

static int walk_frame(struct unwind_walk *walk)
{
	uint64_t address = registers_address(&walk->at.regs);

	vec_for_each(mapping, &walk->copy->mappings) {
		if (address < mapping->start || address >= mapping->end)
			continue;
		walk->mapping = *mapping;
		if (!mapping_awaits_table(mapping))
			return walk_known_frame(walk);
		walk_push_frame(walk);
		return STACK_TABLE_LATE;
	}
	/* Any other address may be code whose mapping was not sent. */
	return address < USER_PAGE ? step_out_of_nowhere(walk) : walk_gone_astray(walk);
}

uint32_t host_walk(const struct stack_copy *copy, struct table_cells tables,
		   struct walked_copy *ret)
{
	struct unwind_walk walk = {
		.copy = copy,
		.tables = tables,
		.image = copy->image,
		.max_words = USER_STACK_WORDS,
		.at.regs = copy->regs,
	};

	do {
		uint64_t pointer = walk.at.regs.value[REG_SP];
		size_t done = walk.stack.count;

		walk.stack.end = walk_frame(&walk);
		while (done < walk.stack.count)
			ret->pointers[done++] = pointer;
	} while (walk.stack.end == STACK_GOES_ON);
	ret->stack = walk.stack;
	return walk.stack.end == STACK_TABLE_LATE ? walk.mapping.file.id : 0;
}
