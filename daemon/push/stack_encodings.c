#include "push/stack_encodings.h"

#include <inttypes.h>

#include "base/units.h"
#include "formats/reader.h"

/* A node whose children are being read. */
struct open_node {
	size_t stack_size;
	uint64_t children_left;
};

static int add_line(struct span stack, uint64_t weight, struct buf *out, struct error *err)
{
	if (!weight || !span_length(stack))
		return 0;
	if (out->size + span_length(stack) > PUSH_MAX_INFLATED)
		return error_set(err, -E2BIG, "its stacks take more than the limit of %s",
				 format_size(PUSH_MAX_INFLATED).text);
	buf_add(out, stack.start, span_length(stack));
	buf_printf(out, " %" PRIu64 "\n", weight);
	return 0;
}

/* Each line is one sample. */
static int add_lines(struct cursor in, struct buf *out, struct error *err)
{
	struct lines lines = lines_over((struct span){ (const char *)in.at, (const char *)in.end });

	for (struct span line; lines_next(&lines, &line);)
		if (add_line(line, 1, out, err) < 0)
			return error_code(err->code);
	return 0;
}

/* Each node is a name, a weight and a number of children, which follow it. In a tree a name is a
 * frame. In a trie it is the next piece of the stack's text, semicolons included. */
static int add_nodes(struct cursor in, bool is_tree, struct buf *out, struct error *err)
{
	AUTO_FREE VEC(struct open_node) open = {};
	AUTO(buf) struct buf stack = {};

	vec_push(&open, { .children_left = 1 });
	while (open.count && !in.failed) {
		struct cursor name;
		const char *text;

		if (!vec_last(&open).children_left--) {
			open.count--;
			continue;
		}
		stack.size = vec_last(&open).stack_size;
		name = cursor_blob(&in);
		if (is_tree && stack.size)
			buf_add_char(&stack, ';');
		buf_add(&stack, name.at, cursor_left(&name));
		text = buf_text(&stack);
		if (reader_check_depth(open.count, err) < 0 ||
		    add_line((struct span){ text, text + stack.size }, cursor_varint(&in), out,
			     err) < 0)
			return error_code(err->code);
		vec_push(&open, { stack.size, cursor_varint(&in) });
	}
	if (in.failed || cursor_left(&in))
		return error_set(err, -EBADMSG, "this is not a %s of stacks: it breaks at byte %zu",
				 is_tree ? "tree" : "trie", cursor_offset(&in));
	return 0;
}

int stacks_to_folded(enum push_encoding encoding, struct cursor in, struct buf *out,
		     struct error *err)
{
	if (encoding == ENCODED_AS_LINES)
		return add_lines(in, out, err);
	return add_nodes(in, encoding == ENCODED_AS_TREE, out, err);
}
