#include "profile/source.h"

#include "base/text.h"
#include "base/units.h"
#include "profile/levels.h"
#include "profile/namesakes.h"

static int compare_entries(const void *left, const void *right)
{
	const struct source_entry *a = left, *b = right;

	return COMPARE(a->node, b->node);
}

void source_merge_entries(struct source_cell *cell)
{
	struct source_entry *entries = cell->entries.items;
	size_t kept = 0;

	vec_sort(&cell->entries, compare_entries);
	vec_for_each(entry, &cell->entries) {
		if (kept && entries[kept - 1].node == entry->node) {
			entries[kept - 1].weight += entry->weight;
			entries[kept - 1].samples += entry->samples;
		} else {
			entries[kept++] = *entry;
		}
	}
	cell->entries.count = kept;
}

static void take_out_pauses(struct source_coverage *coverage)
{
	for (size_t i = coverage->losses.count; i-- > 0;) {
		if (text_equal(coverage->losses.items[i].cause, LOSS_PAUSED)) {
			coverage->paused = (int64_t)coverage->losses.items[i].count * SECOND;
			vec_remove(&coverage->losses, i);
		}
	}
}

static void renumber_entries(struct source_cell *cell, const uint32_t *numbers)
{
	vec_for_each(entry, &cell->entries)
		entry->node = numbers[entry->node];
	source_merge_entries(cell);
}

int source_read(struct source *source, const struct source_request *request,
		struct source_result *result, struct error *err)
{
	AUTO_FREE uint32_t *numbers = NULL;
	int code = levels_read(source, request, result, err);

	take_out_pauses(&result->coverage);
	if (code < 0 || !result->stacks)
		return code;
	profile_set_unit(result->stacks, kind_weight_unit(request->kind));
	numbers = profile_settle(result->stacks, request->lines);
	for (size_t i = 0; numbers && i < result->cells.count; i++)
		renumber_entries(&result->cells.items[i], numbers);
	for (size_t i = 0; numbers && i < result->timed.count; i++)
		result->timed.items[i].node = numbers[result->timed.items[i].node];
	return 0;
}

/* One store keeps a kind in one unit, but the hosts of a fleet need not agree. */
static int refuse_two_units(const struct kind *one, const struct kind *other, struct error *err)
{
	error_fill(err, -EINVAL, "some hosts have %s in %s, and others in %s", one->name, one->unit,
		   other->unit);
	return error_hint(err, "ask for %s:%s or %s:%s", one->name, one->unit, other->name,
			  other->unit);
}

int source_find_kind(struct source *source, const char *name, const struct kind **ret,
		     struct error *err)
{
	const struct kind *found = kind_known(name);
	AUTO_FREE kind_vec stored = {};
	AUTO(buf) struct buf names = {};

	if (!found && source->kinds && source->kinds(source, &stored, err) < 0)
		return error_code(err->code);
	vec_for_each(kind, &stored) {
		const char *unit = text_after(name, (*kind)->name);

		if (unit && (!*unit || (*unit == ':' && text_equal(unit + 1, (*kind)->unit)))) {
			if (found && found != *kind)
				return refuse_two_units(found, *kind, err);
			found = *kind;
		}
		if (!kind_includes(KIND_WALL, *kind))
			buf_printf(&names, ", %s", (*kind)->name);
	}
	if (found) {
		*ret = found;
		return 0;
	}
	error_fill(err, -EINVAL, "'%.80s' is not a kind of profile", name);
	if (!names.size)
		return error_hint(err, "use cpu, offcpu or wall");
	return error_hint(err, "use one of cpu, offcpu, wall%s", buf_text(&names));
}

int source_choose(const struct source_request *request, const struct labels *labels,
		  const struct kind *kind, uint32_t *group, struct error *err)
{
	*group = 0;
	return request->choose ? request->choose(request->context, labels, kind, group, err) : 0;
}

int source_make_slices(const struct source_request *request, struct source_result *result,
		       struct error *err)
{
	uint64_t length = (uint64_t)request->window.to - (uint64_t)request->window.from;
	uint64_t count = 1;

	if (request->step > 0 && request->window.to > request->window.from)
		count = (length - 1) / request->step + 1;
	if (count > SOURCE_MAX_SLICES) {
		error_fill(err, -EINVAL, "a step of %s cuts the window into more than %d parts",
			   format_duration((double)request->step).text, SOURCE_MAX_SLICES);
		return error_hint(err, "use a longer step or a shorter window");
	}
	vec_resize(&result->slices, count);
	return 0;
}

int64_t source_bucket_grain(int64_t longest)
{
	int64_t seconds = (CLAMP(longest, 0, MINUTE) + SECOND / 2) / SECOND;

	while (seconds && 60 % seconds)
		seconds++;
	return seconds * SECOND;
}

void source_note_span(const struct source_request *request, struct source_cell *cell,
		      struct window held, double weight)
{
	struct window *span = &cell->long_span;

	if (request->step <= 0 || held.to - held.from <= request->step)
		return;
	*span = (struct window){ span->to ? MIN(span->from, held.from) : held.from,
				 MAX(span->to, held.to) };
	cell->long_weight += weight;
}

void source_note_folded(struct source_coverage *coverage, const char *name)
{
	vec_for_each(known, &coverage->folded)
		if (text_equal(*known, name))
			return;
	vec_push(&coverage->folded, xstrdup(name));
}
