/* POST /api/v1/import: a file becomes one bucket, and a capture too if it has times. */
#include <math.h>

#include "api/header.h"
#include "api/imports.h"
#include "api/params.h"
#include "api/routes.h"
#include "base/text.h"
#include "base/units.h"
#include "formats/to_bucket.h"
#include "store/captures.h"

#define MAX_IMPORT_SIZE MIB(256)

struct import {
	struct document document;
	struct labels labels;
	const struct kind *kind;
	int64_t start, length;
	double frequency; /* 0 unless it was given */
	int assumed_frequency;

	struct bucket *bucket;
	struct profile_sum total;
	size_t stacks;
	kind_vec other_kinds;
	struct import_receipt receipt;
};

static void import_free(struct import *import)
{
	document_free(&import->document);
	labels_free(&import->labels);
	bucket_free(import->bucket);
	vec_free(&import->other_kinds);
}
DEFINE_AUTO_VALUE(import, import_free);

static int read_params(const struct api_request *request, struct import *import, struct error *err)
{
	if (labels_parse(&import->labels, api_param(request, "labels"), err) < 0)
		return error_wrap(err, "bad 'labels'");
	if (params_read_frequency(request, &import->frequency, err) < 0 ||
	    api_param_time(request, "time", &import->start, err) < 0 ||
	    api_param_duration(request, "duration", &import->length, err) < 0)
		return -EINVAL;
	if (api_param(request, "duration") &&
	    (import->length < MILLISECOND || import->length > DAY))
		return error_set(err, -EINVAL, "bad 'duration': it must be from 1ms to 24h");
	return 0;
}

/* Parameters that speak of one type ask for that type alone. */
static bool wants_every_type(const struct api_request *request)
{
	return !api_param(request, "sample_type") && !api_param(request, "kind") &&
	       !api_param(request, "unit");
}

static int read_file(const struct api_request *request, struct document *document,
		     struct error *err)
{
	struct read_options options = { .budget = &request->budget,
					.detailed = true,
					.every_jfr_type = wants_every_type(request),
					.sample_type = api_param(request, "sample_type") };

	if (api_param_bool(request, "inverted", &options.inverted, err) < 0 ||
	    format_read(request->body, request->body_size, &options, document, err) < 0)
		return error_code(err->code);
	if (api_param(request, "inverted") || !document_seems_inverted(document))
		return 0;
	error_fill(err, -EBADMSG,
		   "the stacks seem to be inverted, as most end where a thread starts");
	return error_hint(err, "give 'inverted': yes to turn them upright, or no to keep them so");
}

/* A parameter wins over the file, and the file over the default. */
static int make_bucket(const struct api *api, const struct api_request *request,
		       struct import *import, struct error *err)
{
	struct document *document = &import->document;
	struct measure_hints hints = { api_param(request, "kind"), api_param(request, "unit"),
				       .frequency = import->frequency };
	struct measure measure;
	struct error unknown;

	if (!api_param(request, "time"))
		import->start = document->start ?: request->now;
	if (!import->length)
		import->length = document->length > 0 ? MIN(document->length, DAY) : DEFAULT_LENGTH;
	hints.length = import->length;
	if (hints.kind &&
	    source_find_kind(store_source(api->store), hints.kind, &hints.stored, &unknown) < 0)
		hints.stored = NULL;
	import->bucket = bucket_new(import->start, import->length);
	if (measure_document(document, &hints, &measure, err) < 0 ||
	    document_to_bucket(document, &measure, &import->labels, import->bucket, err) < 0)
		return error_code(err->code);
	import->kind = measure.kind;
	import->assumed_frequency = measure.assumed_frequency;
	vec_for_each(row, &import->bucket->rows) {
		import->stacks += row->entries.count;
		vec_for_each(entry, &row->entries) {
			import->total.weight +=
				(double)entry->weight / kind_row_scale(row->kind, import->length);
			import->total.samples += entry->samples;
		}
	}
	if (!import->stacks)
		return error_set(err, -EBADMSG, "the file holds no stack with any weight");
	return 0;
}

/* A Java recording measures several things at once, and whoever imports one wants them all. */
static int add_other_types(const struct api_request *request, struct import *import,
			   struct error *err)
{
	if (!wants_every_type(request) || !text_equal(import->document.format->name, "jfr"))
		return 0;
	vec_for_each(type, &import->document.types) {
		struct read_options options = { .budget = &request->budget,
						.no_capture = true,
						.detailed = true,
						.sample_type = *type };
		struct measure_hints hints = { .frequency = import->frequency,
					       .length = import->length };
		AUTO(document) struct document other = {};
		struct measure measure;

		if (text_equal(*type, import->document.type))
			continue;
		if (api_param_bool(request, "inverted", &options.inverted, err) < 0 ||
		    format_read(request->body, request->body_size, &options, &other, err) < 0 ||
		    measure_document(&other, &hints, &measure, err) < 0 ||
		    document_to_bucket(&other, &measure, &import->labels, import->bucket, err) < 0)
			return error_code(err->code);
		vec_push(&import->other_kinds, measure.kind);
	}
	return 0;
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
	jw_string(&json, "unit", import->kind->unit);
	jw_time(&json, "time", import->start);
	jw_number(&json, "duration", to_seconds(import->length));
	jw_number(&json, "total", import->total.weight);
	jw_int(&json, "samples", (int64_t)import->total.samples);
	jw_number(&json, "assumed_frequency", import->assumed_frequency ?: NAN);
	jw_int(&json, "stacks", (int64_t)import->stacks);
	jw_array(&json, "other_kinds");
	vec_for_each(kind, &import->other_kinds)
		jw_string(&json, NULL, (*kind)->name);
	jw_end_array(&json);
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
	return error_hint(err, "give another with time=now");
}

static int store_bucket(struct store *store, const struct api_request *request,
			struct import *import, struct error *err)
{
	struct import_note note = import_note_of(request);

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

	if (api_need_store(api, err) < 0 || read_params(request, &import, err) < 0 ||
	    read_file(request, &import.document, err) < 0 ||
	    make_bucket(api, request, &import, err) < 0)
		return error_code(err->code);
	profile_free(MOVE(import.document.profile));
	if (add_other_types(request, &import, err) < 0 ||
	    store_bucket(api->store, request, &import, err) < 0)
		return error_code(err->code);
	keep_capture(api->store, &import);
	return write_receipt(&import, reply);
}

const struct api_route api_import_routes[] = {
	{ API_POST, "/api/v1/import", post_import,
	  .params = "time duration labels kind unit frequency inverted sample_type key name",
	  .access = ACCESS_WRITE, .max_body = MAX_IMPORT_SIZE },
	{},
};
