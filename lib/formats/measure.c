#include "formats/measure.h"

#include <math.h>

#include "base/text.h"
#include "formats/quantum.h"
#include "languages/layer.h"

/* Real counts of samples are not both this many CPUs' worth, and this large for each stack. */
#define MOST_CPUS     256
#define LARGEST_COUNT 10000
#define LONG_PERIOD   10000

/* Counts of about 1,000 or 2,000 often fit a short period by chance, so nearly all must. */
static bool is_beyond_doubt(const struct profile *profile, const struct quantum *quantum)
{
	size_t stacks = 0, fitting = 0;

	if (quantum->weight >= LONG_PERIOD)
		return true;
	vec_for_each(node, &profile->nodes) {
		stacks += node->weight > 0;
		fitting += node->weight > 0 && fabs(remainder(node->weight, quantum->weight)) <= 1;
	}
	return quantum->unit && fitting >= 8 && 10 * fitting >= 9 * stacks;
}

static double cpus_worth(double samples, int64_t length)
{
	return samples / DEFAULT_FREQUENCY / to_seconds(length);
}

bool is_too_much_for_samples(double total, size_t stacks, int64_t length)
{
	return cpus_worth(total, length) > MOST_CPUS && total >= LARGEST_COUNT * (double)stacks;
}

static int refuse_if_not_counts(const struct document *document, const struct measure_hints *hints,
				struct error *err)
{
	const struct profile *profile = document->profile;
	double total = profile_total(profile).weight;
	struct quantum quantum;
	size_t stacks = 0;

	if (document->not_samples) {
		error_fill(err, -EBADMSG, "the file does not say what its numbers are, and %s",
			   document->not_samples);
		return error_hint(err,
				  "give 'unit': us for time, else samples, count or bytes. Give "
				  "'kind' too if it is not cpu, 'frequency' for samples, and "
				  "'inverted' if its stacks are");
	}
	vec_for_each(node, &profile->nodes)
		stacks += node->weight > 0;
	if (quantum_find(profile, &quantum) && is_beyond_doubt(profile, &quantum))
		error_fill(
			err, -EBADMSG,
			"the file does not say what its numbers are, and they look like time, in "
			"steps of %.0f%s%s, not like counts of samples",
			quantum.weight, quantum.unit ? " " : "", quantum.unit ?: "");
	else if (is_too_much_for_samples(total, stacks, hints->length))
		error_fill(
			err, -EBADMSG,
			"the file does not say what its numbers are, and as counts of samples they "
			"would be %.0f CPUs' worth",
			cpus_worth(total, hints->length));
	else
		return 0;
	return error_hint(err,
			  "give 'unit': us for Smolder's folded text and for bcc's offcputime, "
			  "or samples. Give 'kind' too if it is not cpu");
}

/* The unit that the weights are in, as the file or the user states it. NULL for bare numbers. */
static int find_unit(const struct document *document, const struct measure_hints *hints,
		     const char **unit, struct error *err)
{
	const char *own = document->profile->unit;
	const struct time_unit *time = time_unit_find(hints->unit ?: "");
	const char *given = time ? time->symbol : hints->unit;

	if (document->kind && text_equal(own, document->kind->name))
		own = document->kind->unit;
	else if (text_equal(own, UNIT_COUNT))
		own = NULL;
	*unit = own ?: given;
	if (!own || !given || text_equal(own, given))
		return 0;
	error_fill(err, -EINVAL, "bad 'unit': the file says that it is in %s", own);
	return error_hint(err, "leave it out");
}

/* Waits end in the kernel's scheduler or in Go's. CPU time is seldom mostly there. */
static bool seems_to_hold_waits(const struct profile *profile)
{
	double waiting = 0;

	for (uint32_t i = 1; i < profile->nodes.count; i++) {
		const struct frame *leaf = profile_node_frame(profile, i);
		double weight = profile->nodes.items[i].weight;

		if (weight > 0 && (frame_layer(leaf) == LAYER_SCHEDULER ||
				   text_equal(leaf->name, "runtime.gopark")))
			waiting += weight;
	}
	return waiting > profile_total(profile).weight / 2;
}

static int find_kind(const struct document *document, const struct measure_hints *hints,
		     const char *unit, const struct kind **ret, struct error *err)
{
	bool time = !unit || text_equal(unit, "samples") || unit_nanoseconds(unit);

	*ret = hints->kind ? hints->stored : document->kind;
	if (*ret)
		return 0;
	if (!hints->kind && time && text_equal(document->format->name, "folded") &&
	    seems_to_hold_waits(document->profile)) {
		error_fill(
			err, -EBADMSG,
			"the file does not say what it measures, and most of its stacks are waits");
		return error_hint(err, "give 'kind': offcpu, wall, or cpu if it is CPU time. Give "
				       "'unit' too if its numbers are not samples");
	}
	if (!hints->kind && time) {
		*ret = KIND_CPU;
		return 0;
	}
	if (!unit || text_equal(unit, "samples")) {
		error_fill(err, -EINVAL, "bad 'kind': '%.80s' is not a kind of profile",
			   hints->kind);
		return error_hint(err, "use cpu or offcpu, or give 'unit' too to start a new kind");
	}
	if (hints->kind)
		return kind_get(hints->kind, time ? UNIT_NANOSECONDS : unit, ret, err) < 0 ?
			       error_wrap(err, "bad 'kind'") :
			       0;
	error_fill(err, -EBADMSG, "the file is in %s, and does not say what it measures", unit);
	return error_hint(err, "give 'kind', such as inuse_space or alloc_space");
}

static double sample_period(const struct document *document, const struct measure_hints *hints)
{
	if (!hints->frequency && document->period)
		return (double)document->period;
	if (!hints->frequency && document->capture && document->capture->frequency)
		return (double)SECOND / document->capture->frequency;
	return (double)SECOND / (hints->frequency ?: DEFAULT_FREQUENCY);
}

static int scale_to_time(const struct document *document, const struct measure_hints *hints,
			 const char *unit, struct measure *measure, struct error *err)
{
	struct profile_sum total = profile_total(document->profile);
	struct quantum quantum;

	if (unit && unit_nanoseconds(unit)) {
		measure->scale = (double)unit_nanoseconds(unit);
		measure->period = document->period;
		if (!text_equal(document->profile->unit, UNIT_COUNT))
			return 0;
		if (hints->frequency)
			measure->period = llround(sample_period(document, hints));
		else if (quantum_find(document->profile, &quantum))
			measure->period = llround(quantum.weight * measure->scale);
		return 0;
	}
	measure->scale = sample_period(document, hints);
	measure->period = llround(measure->scale);
	/* Cycles are spread evenly over CPU time, so each sample stands for one period of it. */
	if (document->kind && text_ends_with(document->kind->name, "cycles") && total.weight > 0) {
		measure->scale *= (double)total.samples / total.weight;
		return 0;
	}
	if (unit && !text_equal(unit, "samples")) {
		error_fill(err, -EINVAL, "bad 'kind': %s is time, and the file is in %s",
			   measure->kind->name, document->profile->unit);
		return error_hint(err, "leave it out, to store the file as its own kind");
	}
	measure->counts_samples = true;
	if (unit || hints->frequency || document->period || document->capture)
		return 0;
	measure->assumed_frequency = DEFAULT_FREQUENCY;
	return refuse_if_not_counts(document, hints, err);
}

int measure_document(const struct document *document, const struct measure_hints *hints,
		     struct measure *ret, struct error *err)
{
	struct measure measure = { .scale = 1 };
	const char *unit;

	if (find_unit(document, hints, &unit, err) < 0 ||
	    find_kind(document, hints, unit, &measure.kind, err) < 0)
		return error_code(err->code);
	if (unit_nanoseconds(measure.kind->unit)) {
		if (scale_to_time(document, hints, unit, &measure, err) < 0)
			return error_code(err->code);
	} else if (unit && !text_equal(unit, measure.kind->unit)) {
		error_fill(err, -EINVAL, "bad 'kind': %s is in %s, and the file is in %s",
			   measure.kind->name, measure.kind->unit, unit);
		return error_hint(err, "leave it out, or name another");
	}
	*ret = measure;
	return 0;
}

/* Without what may follow it to tell it from a namesake, as in "_start (python3)". */
static bool has_name_among(const struct frame *frame, const char *names)
{
	AUTO_FREE char *name = xstrndup(frame->name, strcspn(frame->name, " "));

	/* A script's "main (app.py)" is called by other code. */
	return frame->kind != FRAME_JIT &&
	       (text_equal(name, frame->name) || !text_equal(name, "main")) &&
	       text_lists(names, ' ', name);
}

static bool starts_threads(const struct frame *frame)
{
	return has_name_among(
		frame, "_start clone clone3 __clone __clone3 __GI___clone3 start_thread "
		       "runtime.goexit ret_from_fork ret_from_fork_asm main " FRAME_TRUNCATED);
}

bool document_seems_inverted(const struct document *document)
{
	const struct profile *profile = document->profile;
	AUTO_FREE bool *upright = xcalloc(profile->nodes.count, sizeof(*upright));
	double inverted = 0;

	if (!text_equal(document->format->name, "folded"))
		return false;
	for (uint32_t i = 1; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];
		bool starts = starts_threads(profile_node_frame(profile, i));

		/* Upright, "COMMAND;main" is common, but "a;b;main" is not, as nothing calls it. */
		bool deep = node->parent != PROFILE_ROOT &&
			    (profile->nodes.items[node->parent].parent != PROFILE_ROOT ||
			     !text_equal(profile_node_frame(profile, i)->name, "main"));

		upright[i] = upright[node->parent] || (node->parent == PROFILE_ROOT && starts) ||
			     text_after(profile_node_frame(profile, i)->name, "__libc_start");
		if (starts && deep &&
		    (!upright[node->parent] ||
		     has_name_among(profile_node_frame(profile, i), "_start")))
			inverted += node->weight;
	}
	return inverted > profile_total(profile).weight / 2;
}
