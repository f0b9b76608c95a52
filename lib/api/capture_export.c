#include "api/capture_export.h"

#include "api/params.h"
#include "base/text.h"

int capture_export_read(const struct api *api, const struct api_request *request,
			struct capture_export *ret, struct error *err)
{
	*ret = (struct capture_export){
		.kind = KIND_WALL,
		.options = { .title = api_param(request, "title"),
			     .value = VALUE_US,
			     .is_export = true,
			     .budget = &request->budget },
	};
	if (format_by_name(api_param(request, "format") ?: "json", &ret->format, err) < 0)
		return error_wrap(err, "bad 'format'");
	ret->lines = format_has_lines(ret->format);
	ret->as_json = text_equal(ret->format->name, "json");
	if (ret->as_json && api_param_bool(request, "lines", &ret->lines, err) < 0)
		return -EINVAL;
	return params_read_code(api, request, &ret->filter, err)	  ?:
		       params_read_sampled_kind(request, &ret->kind, err) ?:
		       params_read_write_options(request, &ret->options, NULL, err);
}

static void keep_kind(struct capture *capture, const struct kind *kind)
{
	vec_for_each(thread, &capture->threads) {
		size_t kept = 0;

		vec_for_each(sample, &thread->samples)
			if (kind_includes(kind, capture_sample_kind(sample)))
				thread->samples.items[kept++] = *sample;
		thread->samples.count = kept;
	}
}

/* No sample is dropped, since the filter has no patterns. */
static int cut_stacks(struct capture *capture, const struct frame_filter *filter,
		      const struct budget *budget, struct error *err)
{
	AUTO(filter_marks) struct filter_marks marks = {};
	AUTO(profile) struct profile *whole = NULL;
	AUTO(filter_copier) struct filter_copier copier = {};

	if (code_rules_apply(&filter->rules, capture->stacks, budget, err) < 0 ||
	    frame_filter_mark(filter, capture->stacks, budget, &marks, err) < 0)
		return error_code(err->code);
	if (!frame_filter_reshapes(filter))
		return 0;
	whole = capture->stacks;
	capture->stacks = profile_new(whole->unit);
	copier = filter_copier_make(&marks, whole, capture->stacks, NULL);
	vec_for_each(thread, &capture->threads)
		vec_for_each(sample, &thread->samples)
			sample->node = filter_copy_stack(&copier, PROFILE_ROOT, sample->node);
	return 0;
}

int capture_export_shape(const struct capture_export *wanted, struct capture *capture,
			 struct error *err)
{
	capture_settle(capture, wanted->lines);
	keep_kind(capture, wanted->kind);
	return cut_stacks(capture, &wanted->filter, wanted->options.budget, err);
}

int capture_export_write(const struct capture_export *wanted, struct capture *capture,
			 const char *title, struct api_reply *reply, struct error *err)
{
	struct write_options options = wanted->options;
	struct document document = {
		.capture = capture,
		.kind = wanted->kind,
		.start = capture->start,
		.length = capture->length,
		.period = capture->frequency ? SECOND / capture->frequency : 0,
	};

	options.title = options.title ?: title;
	reply->content_type = wanted->format->content_type;
	return format_write(wanted->format, &document, &options, &reply->body, err);
}
