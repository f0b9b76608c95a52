#include "formats/to_bucket.h"

#include <math.h>

#include "base/text.h"

/* In nanoseconds this is 146 years, which leaves the store's sums room. */
#define MAX_TOTAL 0x1p62

struct row_maker {
	struct document *document;
	const struct labels *labels;
	struct bucket *bucket;
	const struct profile *profile;
	struct measure measure;
	struct map rows;     /* by the node where a stack's own labels end */
	struct map left_out; /* the labels that have been warned of */
};

static void leave_out(struct row_maker *maker, const char *name, const char *why)
{
	AUTO(buf) struct buf warning = {};
	AUTO_FREE char *quoted = xstrndup(name, LABEL_NAME_MAX);
	bool added;

	map_insert(&maker->left_out, hash_string(name, 0), &added);
	if (!added || maker->left_out.count > 8)
		return;
	buf_add_text(&warning, "the samples' label '");
	text_add_printable(&warning, quoted);
	buf_printf(&warning, "' was left out, as %s", why);
	vec_push(&maker->document->warnings, buf_take(&warning));
}

static size_t find_row(struct row_maker *maker, uint32_t node)
{
	AUTO(labels) struct labels labels = {};
	AUTO_FREE id_vec stack = {};
	bool added;
	struct map_entry *entry = map_insert(&maker->rows, node, &added);

	if (!added)
		return entry->value;
	profile_stack(maker->profile, node, &stack);
	vec_for_each(id, &stack) {
		const struct frame *label = &maker->profile->frames.items[*id];
		struct label_name name = label_name_of(label->module, strlen(label->module));

		if (text_lists(maker->measure.dropped_labels ?: "", ' ', name.text))
			continue;
		if (*labels_get(maker->labels, name.text))
			leave_out(maker, label->module, "the import was given one of that name");
		else if (!labels_set_own(&labels, label->module, label->name))
			leave_out(maker, label->module, "the labels' names are too long");
	}
	labels_merge(&labels, maker->labels);
	return entry->value = bucket_row(maker->bucket, maker->measure.kind, &labels,
					 maker->measure.period);
}

static int add_rows(struct row_maker *maker, struct error *err)
{
	const struct profile *profile = maker->profile;
	double period = (double)maker->measure.period;
	double scale =
		maker->measure.scale * kind_row_scale(maker->measure.kind, maker->bucket->length);
	AUTO_FREE uint32_t *labelled = xcalloc(profile->nodes.count, sizeof(*labelled));
	AUTO_FREE bool *is_label = xcalloc(profile->frames.count + 1, sizeof(*is_label));
	AUTO(profile_copier) struct profile_copier copier = { .into = maker->bucket->stacks,
							      .from = profile,
							      .hidden = is_label };

	if (!(profile_total(profile).weight * scale < MAX_TOTAL)) {
		if (!unit_nanoseconds(maker->measure.kind->unit))
			return error_set(err, -E2BIG, "the file's weights add up to more than %g",
					 MAX_TOTAL);
		error_fill(err, -E2BIG, "the file's weights add up to more than a century");
		return error_hint(err, "if they are microseconds, give us as the 'unit'");
	}
	for (size_t i = 0; i < profile->frames.count; i++)
		is_label[i] = frame_is_own_label(&profile->frames.items[i]);
	for (uint32_t i = 0; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];
		struct bucket_entry entry = {
			.samples = node->samples,
			.weight = (uint64_t)llround(node->weight * scale),
		};

		if (i != PROFILE_ROOT)
			labelled[i] =
				is_label[node->frame] && labelled[node->parent] == node->parent ?
					i :
					labelled[node->parent];
		if (!entry.weight)
			continue;
		/* Bare numbers were read as counts of samples, but are not. */
		if (text_equal(profile->unit, UNIT_COUNT) && !maker->measure.counts_samples)
			entry.samples =
				period > 0 ?
					(uint64_t)fmax(rint((double)entry.weight / period), 1) :
					1;
		entry.node = profile_copy_stack(&copier, i);
		bucket_add(maker->bucket, find_row(maker, labelled[i]), entry);
	}
	map_clear(&maker->rows);
	return 0;
}

/* A capture of Smolder's own knows of each sample whether it was a wait. */
static int add_parts(struct row_maker *maker, struct error *err)
{
	const struct kind *whole = maker->measure.kind;

	maker->measure.scale = 1;
	for (size_t i = 0; i < ARRAY_SIZE(whole->parts); i++) {
		AUTO(profile) struct profile *part =
			capture_to_profile(maker->document->capture, whole->parts[i]);

		maker->profile = part;
		maker->measure.kind = whole->parts[i];
		if (add_rows(maker, err) < 0)
			return error_code(err->code);
	}
	return 0;
}

int document_to_bucket(struct document *document, const struct measure *measure,
		       const struct labels *labels, struct bucket *bucket, struct error *err)
{
	struct row_maker maker = { document, labels, bucket, document->profile,
				   .measure = *measure };
	bool apart = measure->kind == KIND_WALL && document->capture && document->capture_has_waits;
	int result = apart ? add_parts(&maker, err) : add_rows(&maker, err);

	map_free(&maker.rows);
	map_free(&maker.left_out);
	return result;
}
