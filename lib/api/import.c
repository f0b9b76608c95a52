/* POST /api/v1/import: a file becomes one bucket, and a capture too if it has times. */
#include <math.h>

#include "api/header.h"
#include "api/imports.h"
#include "api/params.h"
#include "api/routes.h"
#include "base/text.h"
#include "base/units.h"
#include "formats/quantum.h"
#include "store/captures.h"

#define MAX_IMPORT_SIZE MIB(256)
/* What a file is taken to cover if it does not say: one bucket of the daemon's default. */
#define DEFAULT_LENGTH (10 * SECOND)
/* Nanoseconds: 146 years, which leaves the store's sums room. */
#define MAX_TOTAL 0x1p62

struct import {
	struct document document;
	struct labels labels;
	const struct kind *kind; /* NULL until it is known */
	int64_t start, length;
	double frequency; /* 0 unless it was given */

	struct bucket *bucket;
	struct profile_sum total;
	size_t stacks;
	struct import_receipt receipt;
};

static void import_free(struct import *import)
{
	document_free(&import->document);
	labels_free(&import->labels);
	bucket_free(import->bucket);
}
DEFINE_AUTO_VALUE(import, import_free);

static int read_params(const struct api_request *request, struct import *import, struct error *err)
{
	if (labels_parse(&import->labels, api_param(request, "labels"), err) < 0)
		return error_wrap(err, "bad 'labels'");
	if (params_read_sampled_kind(request, &import->kind, err) < 0 ||
	    params_read_frequency(request, &import->frequency, err) < 0 ||
	    api_param_time(request, "time", &import->start, err) < 0 ||
	    api_param_duration(request, "duration", &import->length, err) < 0)
		return -EINVAL;
	if (import->kind == KIND_WALL) {
		error_fill(err, -EINVAL,
			   "bad 'kind': an import is on-CPU or off-CPU time, not wall");
		return error_hint(err, "use cpu or offcpu; a query of wall time adds the two");
	}
	if (api_param(request, "duration") &&
	    (import->length < MILLISECOND || import->length > DAY))
		return error_set(err, -EINVAL, "bad 'duration': it must be from 1ms to 24h");
	return 0;
}

static void warn_if_time(struct document *document)
{
	struct quantum quantum;

	if (!quantum_find(document->profile, &quantum))
		return;
	vec_push(
		&document->warnings,
		xasprintf(
			"The weights were stored as sample counts, but look like time, in steps of "
			"%.0f. For microseconds give frequency=1000000; better, export with "
			"value=samples or as pprof.",
			quantum.weight));
}

/* A parameter wins over the file, and the file over the default. */
static void settle(const struct api_request *request, struct import *import)
{
	struct document *document = &import->document;

	if (!api_param(request, "time"))
		import->start = document->start ?: request->now;
	if (!import->length)
		import->length = document->length > 0 ? MIN(document->length, DAY) : DEFAULT_LENGTH;
	if (!import->kind && document->kind == KIND_WALL && !document->capture)
		vec_push(&document->warnings,
			 xstrdup("The file holds wall time and does not say which part is waiting; "
				 "all of it is stored as on-CPU time."));
	if (!import->frequency && !document->period)
		warn_if_time(document);
	if (!import->frequency)
		import->frequency = document->period ? (double)SECOND / (double)document->period :
						       DEFAULT_FREQUENCY;
}

static int nanoseconds_in_unit(const struct import *import, double *ret, struct error *err)
{
	const char *unit = import->document.profile->unit;

	if (text_equal(unit, UNIT_COUNT))
		*ret = (double)SECOND / import->frequency;
	else
		*ret = (double)unit_nanoseconds(unit);
	if (*ret > 0)
		return 0;
	error_fill(err, -EBADMSG, "the file counts %s, not time, and the store holds only time",
		   unit);
	return error_hint(err, "view it with 'smolder convert FILE --to html', or record time, as "
			       "with 'perf record -e cpu-clock'");
}

static int add_row(struct import *import, const struct kind *kind, const struct profile *profile,
		   double scale, struct error *err)
{
	struct bucket *bucket = import->bucket;
	AUTO(profile_copier) struct profile_copier copier = { .into = bucket->stacks,
							      .from = profile };
	bool counts = text_equal(profile->unit, UNIT_COUNT);
	double weight = profile_total(profile).weight * scale;
	int64_t period = counts ? llround(scale) : import->document.period;
	size_t row;

	if (!(import->total.weight + weight < MAX_TOTAL)) {
		error_fill(err, -E2BIG, "the file's weights add up to more than a century");
		return error_hint(err, "if they are microseconds, give frequency=1000000");
	}
	if (weight == 0)
		return 0;
	row = bucket_row(bucket, kind, &import->labels, MAX(period, 0));
	for (uint32_t i = 0; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];
		uint64_t nanoseconds = (uint64_t)llround(node->weight * scale);

		if (!nanoseconds)
			continue;
		bucket_add(bucket, row,
			   (struct bucket_entry){ profile_copy_stack(&copier, i), node->samples,
						  .weight = nanoseconds });
		import->total.weight += (double)nanoseconds;
		import->total.samples += node->samples;
		import->stacks++;
	}
	return 0;
}

/* A capture of wall time knows of each sample whether it was a wait. */
static int add_both_kinds(struct import *import, struct error *err)
{
	AUTO(profile) struct profile *cpu = capture_to_profile(import->document.capture, KIND_CPU);
	AUTO(profile) struct profile *off =
		capture_to_profile(import->document.capture, KIND_OFFCPU);

	import->kind = KIND_WALL;
	return add_row(import, KIND_CPU, cpu, 1, err) ?: add_row(import, KIND_OFFCPU, off, 1, err);
}

static int make_bucket(struct import *import, struct error *err)
{
	const struct document *document = &import->document;
	double scale = 0;

	import->bucket = bucket_new(import->start, import->length);
	if (nanoseconds_in_unit(import, &scale, err) < 0)
		return -EBADMSG;
	if (!import->kind && document->kind == KIND_WALL && document->capture)
		return add_both_kinds(import, err);
	if (!import->kind)
		import->kind = document->kind == KIND_OFFCPU ? KIND_OFFCPU : KIND_CPU;
	return add_row(import, import->kind, document->profile, scale, err);
}

/* The bucket is on disk by now, so a failure here must not make the caller send the file again. */
static void keep_capture(struct store *store, struct import *import)
{
	struct capture *capture = import->document.capture;
	struct error err = {};

	if (!capture || import->receipt.capture)
		return;
	capture->start = import->start;
	labels_merge(&capture->labels, &import->labels);
	if (store_put_imported_capture(store, capture, import->receipt.id, &import->receipt.capture,
				       &err) == 0)
		return;
	vec_push(&import->document.warnings,
		 xasprintf("The totals are stored, but not the order in time: %s.", err.message));
}

static int write_receipt(const struct import *import, struct api_reply *reply)
{
	struct json_writer json = api_begin_json(reply);

	jw_int(&json, "id", import->receipt.id);
	jw_bool(&json, "repeated", import->receipt.repeated);
	jw_string(&json, "format", import->document.format->name);
	jw_string(&json, "kind", import->kind->name);
	jw_string(&json, "unit", UNIT_NANOSECONDS);
	jw_time(&json, "time", import->start);
	jw_number(&json, "duration", to_seconds(import->length));
	jw_number(&json, "total", import->total.weight);
	jw_int(&json, "samples", (int64_t)import->total.samples);
	jw_int(&json, "stacks", (int64_t)import->stacks);
	jw_labels(&json, "labels", &import->labels);
	jw_array(&json, "warnings");
	vec_for_each(warning, &import->document.warnings)
		jw_string(&json, NULL, *warning);
	jw_end_array(&json);
	jw_number(&json, "capture",
		  import->receipt.capture ? (double)import->receipt.capture : NAN);
	return api_end_json(&json);
}

static int blame_time(const struct api_request *request, struct error *err)
{
	if (err->code != -EINVAL)
		return error_code(err->code);
	if (api_param(request, "time"))
		return error_wrap(err, "bad 'time'");
	/* The fault is this file's, not the request's, so a client goes on to its next one. */
	err->code = -EBADMSG;
	error_prefix(err, "the file's own time cannot be used");
	return error_hint(err, "give another with time=now, or the client's --time now");
}

static int store_bucket(struct store *store, const struct api_request *request,
			struct import *import, struct error *err)
{
	struct import_note note = import_note_of(request, import->start);

	if (store_import(store, import->bucket, &note, &import->receipt, err) < 0)
		return blame_time(request, err);
	import->start = import->receipt.start;
	if (import->receipt.evicted)
		vec_push(&import->document.warnings,
			 xstrdup("The store is at its size cap, so older data was deleted to make "
				 "room; the status says which."));
	return 0;
}

static int post_import(const struct api *api, const struct api_request *request,
		       struct api_reply *reply, struct error *err)
{
	AUTO(import) struct import import = {};
	struct read_options options = { .budget = &request->budget,
					.lines = true,
					.sample_type = api_param(request, "sample_type") };

	if (api_need_store(api, err) < 0 || read_params(request, &import, err) < 0 ||
	    format_read(request->body, request->body_size, &options, &import.document, err) < 0)
		return error_code(err->code);
	settle(request, &import);
	if (make_bucket(&import, err) < 0)
		return error_code(err->code);
	if (!import.stacks)
		return error_set(err, -EBADMSG, "the file holds no stack with any weight");
	profile_free(MOVE(import.document.profile));
	if (store_bucket(api->store, request, &import, err) < 0)
		return error_code(err->code);
	keep_capture(api->store, &import);
	return write_receipt(&import, reply);
}

const struct api_route api_import_routes[] = {
	{ API_POST, "/api/v1/import", post_import,
	  .params = "time duration labels kind frequency sample_type key name",
	  .access = ACCESS_WRITE, .max_body = MAX_IMPORT_SIZE },
	{},
};
