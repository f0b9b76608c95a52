/* GET /api/v1/diff, and the same for two files: what the two sides are. */
#include "api/diff_reply.h"
#include "api/params.h"
#include "api/routes.h"
#include "base/text.h"
#include "base/units.h"
#include "diff/releases.h"
#include "diff/stored.h"

static const char *const selector_params[SIDES] = { "base", "target" };
static const char *const release_params[SIDES] = { "base_release", "target_release" };
static const char *const work_params[SIDES] = { "base_work", "target_work" };

static int read_work(const struct api_request *request, struct diff *diff, struct error *err)
{
	if (!api_param(request, work_params[BASE]) && !api_param(request, work_params[TARGET]))
		return 0;
	for (int side = 0; side < SIDES; side++) {
		double *work = &diff->pair.sides[side].work;

		*work = 0;
		if (api_param_number(request, work_params[side], work, err) < 0)
			return -EINVAL;
		if (*work < 1e-9 || *work > 1e18) {
			error_fill(err, -EINVAL, "'%s' is %s", work_params[side],
				   api_param(request, work_params[side]) ? "not a usable count" :
									   "missing");
			return error_hint(err,
					  "give base_work and target_work together: the requests "
					  "that each side served, above zero");
		}
	}
	return 0;
}

static bool has_own_window(const struct api_request *request)
{
	return api_param(request, "base_from") || api_param(request, "base_to") ||
	       api_param(request, "around");
}

/* An edge that is left out makes the base as long as the target, or end where that begins. */
static int read_base_window(const struct api_request *request, struct window target,
			    struct window *base, struct error *err)
{
	*base = (struct window){ 0, target.from };
	if (api_param_time(request, "base_from", &base->from, err) < 0)
		return -EINVAL;
	if (base->from >= target.from)
		base->to = target.to;
	if (api_param_time(request, "base_to", &base->to, err) < 0)
		return -EINVAL;
	if (!api_param(request, "base_from"))
		base->from = base->to - (target.to - target.from);
	return params_check_window(*base, "base_from", "base_to", err);
}

/* The base is the time just before and just after the target's window. */
static int read_time_around(const struct api_request *request, struct window target,
			    struct query *base, struct error *err)
{
	int64_t around = 0;

	if (api_param_duration(request, "around", &around, err) < 0)
		return -EINVAL;
	if (around <= 0 || around > DAY || api_param(request, "base_from") ||
	    api_param(request, "base_to")) {
		error_fill(err, -EINVAL,
			   "bad 'around': it is a time of up to a day, and takes the "
			   "place of 'base_from' and 'base_to'");
		return error_hint(err, "give the moment as 'from' and 'to', with around=10s");
	}
	base->window = (struct window){ target.from - around, target.to + around };
	base->except = target;
	return 0;
}

static int no_release(const char *service, const char *which, const char *name, struct error *err)
{
	error_fill(err, -ENOENT, "no release%s%.200s of the service '%.200s' has been seen", which,
		   name, service);
	return error_hint(
		err, "'smolder releases' lists them; or choose the sides with 'base' and 'target'");
}

static const struct source_release *find_release(const struct source_releases *releases,
						 const char *name)
{
	vec_for_each(release, &releases->list)
		if (text_equal(release->release, name))
			return release;
	return NULL;
}

/* By default the target is the last release, and the base is the one that the target replaced. */
static int pick_releases(const struct api_request *request, const struct release_history *history,
			 struct spell picked[SIDES], struct error *err)
{
	const struct source_releases *releases = history->releases;
	const char *service = api_param(request, "service");

	if (!releases->list.count)
		return no_release(service, "", "", err);
	picked[TARGET].release = &vec_last(&releases->list);
	for (int side = 0; side < SIDES; side++) {
		const char *name = api_param(request, release_params[side]);

		if (!name)
			continue;
		picked[side].release = find_release(releases, name);
		if (!picked[side].release)
			return no_release(service, " ", name, err);
	}
	if (release_find_spells(history, picked, err) < 0)
		return error_code(err->code);
	if (!picked[BASE].release)
		return no_release(service, " before ", picked[TARGET].release->release, err);
	return 0;
}

/* Each release's own time, unless the request gives a window. */
static int choose_windows(const struct api_request *request, const struct spell picked[SIDES],
			  struct query queries[SIDES], struct error *err)
{
	struct window windows[SIDES], life = picked[TARGET].life;
	int64_t warmup = 0;

	if (api_param_duration(request, "warmup", &warmup, err) < 0)
		return -EINVAL;
	windows[TARGET] = spell_window(&picked[TARGET], warmup);
	if (windows[TARGET].from >= windows[TARGET].to)
		return error_set(err, -EINVAL,
				 "bad 'warmup': the release %.200s has run for only %s",
				 picked[TARGET].release->release,
				 format_duration((double)(life.to - life.from)).text);
	if (api_param(request, "from") || api_param(request, "to")) {
		for (int side = 0; warmup && side < SIDES; side++)
			queries[side].window.from =
				CLAMP(spell_window(&picked[side], warmup).from,
				      queries[side].window.from, queries[side].window.to - 1);
		return 0;
	}
	windows[TARGET].from = MAX(windows[TARGET].from, windows[TARGET].to - RELEASE_MAX_WINDOW);
	release_match_windows(&picked[BASE], warmup, RELEASE_MAX_WINDOW, windows);
	queries[BASE].window = windows[BASE];
	queries[TARGET].window = windows[TARGET];
	return 0;
}

/* After a rollback, the release that was first seen last is not the one that runs. */
static void warn_if_withdrawn(const struct source_releases *releases,
			      const struct source_release *target, struct diff *diff)
{
	const struct source_release *running = target;

	vec_for_each(release, &releases->list)
		running = release->last_seen > running->last_seen ? release : running;
	if (running->first_seen < target->first_seen &&
	    running->last_seen > target->last_seen + MINUTE)
		vec_push(&diff->warnings, xasprintf("%.200s has since been withdrawn, and %.200s "
						    "is the release that ran last.",
						    target->release, running->release));
}

static int choose_releases(const struct api *api, const struct api_request *request,
			   struct query queries[SIDES], struct diff *diff, struct error *err)
{
	AUTO(source_releases) struct source_releases releases = {};
	struct release_history history = { api->source, &releases, &request->budget };
	struct spell picked[SIDES] = {};

	if (source_list_releases(api->source, api_param(request, "service"), &releases, err) < 0 ||
	    pick_releases(request, &history, picked, err) < 0)
		return error_code(err->code);
	warn_if_withdrawn(&releases, picked[TARGET].release, diff);
	release_select(picked[BASE].release, &queries[BASE].selector);
	release_select(picked[TARGET].release, &queries[TARGET].selector);
	return choose_windows(request, picked, queries, err);
}

static int refuse_release_params(const struct api_request *request, struct error *err)
{
	const char *const names[] = { "warmup", release_params[BASE], release_params[TARGET] };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (api_param(request, names[i])) {
			error_fill(err, -EINVAL, "'%s' applies only to the releases of a 'service'",
				   names[i]);
			return error_hint(err, "give 'service', and none of 'base', 'target', "
					       "'base_from' and 'base_to'");
		}
	}
	return 0;
}

static int read_queries(const struct api *api, const struct api_request *request,
			struct query queries[SIDES], struct diff *diff, struct error *err)
{
	const char *service = api_param(request, "service");
	bool selected = api_param(request, "base") || api_param(request, "target");

	for (int side = 0; side < SIDES; side++) {
		/* Idle threads wait less when there is more to do, which is no improvement. */
		queries[side].hide_idle = true;
		queries[side].filter.hide_interpreter = true;
		if (params_read_query(api, request, &queries[side], err) < 0)
			return error_code(err->code);
		if (service)
			selector_require(&queries[side].selector, "service", service);
		if (params_read_selector(request, selector_params[side], &queries[side].selector,
					 err) < 0)
			return error_code(err->code);
	}
	if (service && !selected && !has_own_window(request))
		return choose_releases(api, request, queries, diff, err);
	if (refuse_release_params(request, err) < 0)
		return -EINVAL;
	if (selected && !has_own_window(request))
		return 0;
	if (api_param(request, "around"))
		return read_time_around(request, queries[TARGET].window, &queries[BASE], err);
	return read_base_window(request, queries[TARGET].window, &queries[BASE].window, err);
}

static bool selectors_equal(const struct query queries[SIDES])
{
	AUTO(buf) struct buf base = {};
	AUTO(buf) struct buf target = {};

	selector_format(&queries[BASE].selector, &base);
	selector_format(&queries[TARGET].selector, &target);
	return text_equal(buf_text(&base), buf_text(&target));
}

/* A bucket that lies across the edge between two windows goes to the earlier one. Two releases
 * have rows of their own in it, so there it goes to both. */
static void share_no_bucket(struct query queries[SIDES])
{
	if (selector_mentions(&queries[BASE].selector, "release") &&
	    selector_mentions(&queries[TARGET].selector, "release") && !selectors_equal(queries))
		return;
	for (int side = 0; side < SIDES; side++)
		if (queries[!side].window.to <= queries[side].window.from)
			queries[side].taken_until = queries[!side].window.to;
}

static int get_diff(const struct api *api, const struct api_request *request,
		    struct api_reply *reply, struct error *err)
{
	AUTO(queries) struct queries queries = {};
	AUTO(diff) struct diff diff = {};
	AUTO(zoom_path) struct zoom_path path = {};
	struct diff_format format = {};
	struct reply_header headers[SIDES];

	if (diff_read_format(request, &format, err) < 0 || read_work(request, &diff, err) < 0 ||
	    params_read_path(request, &path, &format.options, err) < 0 ||
	    read_queries(api, request, queries.of, &diff, err) < 0)
		return error_code(err->code);
	share_no_bucket(queries.of);
	/* A level is compared as it stands: a heap that has doubled is not twice the load. */
	if (queries.of[BASE].kind->level && !diff_knows_work(&diff))
		diff.pair.sides[BASE].work = diff.pair.sides[TARGET].work = 1;
	format.options.value = format.options.value ?: params_usual_value(queries.of[BASE].kind);
	for (int i = 0; i < SIDES; i++) {
		if (side_read(api->source, &queries.of[i], &diff.pair.sides[i], err) < 0)
			return error_code(err->code);
		headers[i] = header_of_query(request, &queries.of[i], &diff.pair.sides[i].extent);
	}
	if (diff_run_stored(&diff, api->source, queries.of, err) < 0)
		return error_code(err->code);
	return diff_write_reply(&diff, headers, &format, reply, err);
}

/* The nanoseconds in a file's unit, where plain counts are samples; 0 if it is not time. */
static double time_in_unit(const struct profile *profile, double frequency)
{
	return text_equal(profile->unit, UNIT_COUNT) ? (double)SECOND / frequency :
						       (double)unit_nanoseconds(profile->unit);
}

static int check_units(const struct api_file *const files[SIDES], struct error *err)
{
	const struct profile *base = files[BASE]->profile, *target = files[TARGET]->profile;

	if (text_equal(base->unit, target->unit) ||
	    (time_in_unit(base, 1) > 0 && time_in_unit(target, 1) > 0))
		return 0;
	error_fill(err, -EINVAL, "%.150s counts %s and %.150s counts %s", files[BASE]->name,
		   base->unit, files[TARGET]->name, target->unit);
	return error_hint(err, "compare two profiles of the same event");
}

static void convert_to_time(struct profile *profile, double frequency)
{
	double factor = time_in_unit(profile, frequency);

	vec_for_each(node, &profile->nodes)
		node->weight *= factor;
	profile_set_unit(profile, UNIT_NANOSECONDS);
}

static int read_file_side(const struct api_request *request, const struct api_file *file,
			  bool as_time, struct side *side, struct error *err)
{
	struct profile *profile = NULL;
	double frequency = DEFAULT_FREQUENCY, period = 0;

	if (params_read_frequency(request, &frequency, err) < 0 ||
	    params_filter_file(request, file, &profile, err) < 0)
		return error_code(err->code);
	if (as_time)
		convert_to_time(profile, frequency);
	if (api_param(request, "frequency") && unit_nanoseconds(profile->unit))
		period = (double)SECOND / frequency / (double)unit_nanoseconds(profile->unit);
	side_from_profile(profile, file->name, period, side);
	side->shows_interpreter = text_equal(api_param(request, "interpreter") ?: "", "show");
	return 0;
}

int api_file_diff(const struct api_file *base, const struct api_file *target,
		  const struct api_request *request, struct api_reply *reply, struct error *err)
{
	const struct api_file *const files[SIDES] = { base, target };
	AUTO(diff) struct diff diff = {};
	struct diff_format format = {};
	struct reply_header headers[SIDES];
	bool as_time = !text_equal(base->profile->unit, target->profile->unit);

	if ((base->whole_run && target->whole_run) || (base->kind && base->kind->level))
		diff.pair.sides[BASE].work = diff.pair.sides[TARGET].work = 1;
	if (diff_read_format(request, &format, err) < 0 || read_work(request, &diff, err) < 0 ||
	    check_units(files, err) < 0)
		return error_code(err->code);
	for (int i = 0; i < SIDES; i++) {
		if (read_file_side(request, files[i], as_time, &diff.pair.sides[i], err) < 0)
			return error_code(err->code);
		headers[i] = header_of_file(request, files[i], &diff.pair.sides[i].extent);
		headers[i].unit = as_time ? UNIT_NANOSECONDS : headers[i].unit;
	}
	if (diff_run(&diff, &request->budget, err) < 0)
		return error_code(err->code);
	return diff_write_reply(&diff, headers, &format, reply, err);
}

const struct api_route api_diff_routes[] = {
	{ API_GET, "/api/v1/diff", get_diff,
	  .params = SELECTION_PARAMS
	  " " FILTER_PARAMS " base target base_from base_to around base_work target_work "
	  "service base_release target_release warmup path " DIFF_FORMAT_PARAMS },
	{},
};
