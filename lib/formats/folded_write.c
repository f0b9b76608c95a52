#include "base/text.h"
#include "formats/measure.h"
#include "formats/outline.h"
#include "formats/writer.h"

/* Totals that differ by less than this share differ only by rounding. */
#define SAME_TOTAL 1e-4

void folded_add_frame(struct buf *out, const struct frame *frame)
{
	size_t start = out->size;

	/* It would read as a comment. */
	if (text_after(frame->name, "# ") || text_equal(frame->name, "#")) {
		buf_add_text(out, "\\x23");
		text_add_printable(out, frame->name + 1);
	} else {
		text_add_printable(out, frame->name[strspn(frame->name, " ")] ? frame->name :
										FRAME_UNKNOWN);
	}
	for (size_t i = start; i < out->size; i++)
		if (out->data[i] == ';')
			out->data[i] = ':';
	buf_add_text(out, frame_kind_mark(frame->kind));
}

/* A copy in which every frame is a user frame, so that stacks with equal names are one. */
static struct profile *without_kinds(const struct profile *profile)
{
	struct profile *plain = profile_new(profile->unit);
	AUTO_FREE uint32_t *copies = xcalloc(profile->nodes.count, sizeof(*copies));

	for (uint32_t i = 0; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];

		if (i != PROFILE_ROOT) {
			struct frame frame = { .name = profile_node_frame(profile, i)->name };

			copies[i] = profile_child(plain, copies[node->parent],
						  profile_frame(plain, &frame));
		}
		profile_add(plain, copies[i], node->weight, node->samples);
	}
	return plain;
}

static double line_value(const struct node *node, enum folded_value value, double unit,
			 double *carry)
{
	switch (value) {
	case VALUE_US:
		return round_carrying(node->weight * unit / MICROSECOND, carry);
	case VALUE_NS:
		return round_carrying(node->weight * unit, carry);
	case VALUE_SAMPLES:
		return (double)node->samples;
	default:
		return node->weight;
	}
}

struct written {
	size_t start, first_weight; /* offsets in the output */
	size_t stacks;
	double total;
};

static int add_lines(const struct profile *profile, const struct write_options *options,
		     struct buf *out, struct written *written, struct error *err)
{
	AUTO(outline) struct outline outline = outline_make(profile, NULL);
	AUTO_FREE size_t *ends = xcalloc(outline.depth + 1, sizeof(*ends));
	AUTO(buf) struct buf stack = {};
	double unit = (double)unit_nanoseconds(profile->unit);
	double carry = 0;
	size_t checked = 0;

	vec_for_each(row, &outline.rows) {
		const struct node *node = &profile->nodes.items[row->node];
		double value = node->weight > 0 || node->samples ?
				       line_value(node, options->value, unit, &carry) :
				       0;

		if (row->depth) {
			stack.size = ends[row->depth - 1];
			if (stack.size)
				buf_add_char(&stack, ';');
			folded_add_frame(&stack, profile_node_frame(profile, row->node));
			ends[row->depth] = stack.size;
		}
		if (value == 0)
			continue;
		if (row->depth)
			buf_add(out, stack.data, stack.size);
		else
			buf_add_text(out, FRAME_UNKNOWN);
		buf_add_char(out, ' ');
		if (written->stacks++ == 0)
			written->first_weight = out->size;
		written->total += value;
		buf_add_number(out, value);
		buf_add_char(out, '\n');
		if (writer_check(options, out, &checked, err) < 0)
			return error_code(err->code);
	}
	return 0;
}

/* Whether an import with no parameters would accept the text, and store something else. */
static bool would_be_misread(const struct document *source, const struct write_options *options,
			     const struct buf *out, const struct written *written)
{
	struct read_options reading = { .budget = options->budget };
	struct measure_hints hints = { .length = DEFAULT_LENGTH };
	double total = profile_total(source->profile).weight *
		       (double)unit_nanoseconds(source->profile->unit);
	AUTO(document) struct document copy = {};
	struct measure measure;
	struct error ignored;

	if (!written->stacks ||
	    is_too_much_for_samples(written->total, written->stacks, hints.length))
		return false;
	if (source->kind == KIND_CPU && !options->inverted &&
	    fabs(written->total * SECOND / DEFAULT_FREQUENCY - total) < SAME_TOTAL * total)
		return false;
	/* If the budget does not let it find out, a needless mark does no harm. */
	return format_read(out->data + written->start, out->size - written->start, &reading, &copy,
			   &ignored) < 0 ||
	       (!document_seems_inverted(&copy) &&
		measure_document(&copy, &hints, &measure, &ignored) == 0);
}

/* Folded text has no place for its kind or unit, and many of its readers fail on a comment. So an
 * export that could pass for CPU samples, and is not, has a zero before its first weight: "a;b 07".
 * Other programs read that as 7, and an import asks what the file holds. */
int folded_write(const struct document *document, const struct write_options *options,
		 struct buf *out, struct error *err)
{
	const struct profile *profile = document->profile;
	AUTO(profile) struct profile *plain = NULL;
	struct written written = { .start = out->size };

	if ((options->value == VALUE_US || options->value == VALUE_NS) &&
	    !unit_nanoseconds(profile->unit)) {
		error_fill(err, -EINVAL, "the profile's unit is %s, which is not time",
			   profile->unit);
		return error_hint(err, "leave the value out to keep that unit, or ask for samples");
	}
	if (document->kinds_inferred)
		profile = plain = without_kinds(profile);
	if (add_lines(profile, options, out, &written, err) < 0)
		return error_code(err->code);
	if (options->is_export && would_be_misread(document, options, out, &written)) {
		size_t rest = out->size - written.first_weight;

		buf_add_char(out, '\n');
		memmove(out->data + written.first_weight + 1, out->data + written.first_weight,
			rest);
		out->data[written.first_weight] = '0';
	}
	return 0;
}
