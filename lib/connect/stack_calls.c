/* The calls that give stacks: a flame graph, a diff of two, and a pprof profile, from which
 * Drilldown takes a function's details. */
#include <math.h>

#include "base/text.h"
#include "connect/calls.h"
#include "connect/levels.h"
#include "connect/pprof_reply.h"
#include "formats/outline.h"
#include "query/stacks.h"

#define DEFAULT_NODES 8192
#define MAX_NODES     65536

enum { AS_DEFAULT, AS_FLAME_GRAPH, AS_TREE, AS_DOT, AS_PPROF };

static const char *const format_names[] = {
	"PROFILE_FORMAT_UNSPECIFIED", "PROFILE_FORMAT_FLAMEGRAPH", "PROFILE_FORMAT_TREE",
	"PROFILE_FORMAT_DOT",	      "PROFILE_FORMAT_PPROF",	   NULL,
};

static const struct connect_field location_fields[] = {
	CONNECT_FIELD(1, "name", "name", FIELD_TEXTS, call_site),
	{},
};

static const struct connect_field stack_selector_fields[] = {
	{ 1, "call_site", "callSite", FIELD_SELECTOR, .fields = location_fields },
	CONNECT_REFUSED(2, "go_pgo", "goPgo"),
	{},
};

#define STACK_FIELDS(selector)                                                                 \
	SELECTION_FIELDS, CONNECT_FIELD(5, "max_nodes", "maxNodes", FIELD_INTEGER, max_nodes), \
		{ selector, "stack_trace_selector", "stackTraceSelector", FIELD_SELECTOR,      \
		  .fields = stack_selector_fields },                                           \
		CONNECT_REFUSED((selector) + 1, "profile_id_selector", "profileIdSelector")

static const struct connect_field stacktraces_fields[] = {
	STACK_FIELDS(7),
	CONNECT_FIELD(6, "format", "format", FIELD_ENUM, format, .values = format_names),
	CONNECT_REFUSED(10, "trace_id_selector", "traceIdSelector"),
	CONNECT_REFUSED(11, "span_selector", "spanSelector"),
	{},
};

struct selected {
	struct query query;
	struct query_profile answer;
	size_t site_nodes; /* how many nodes lead to the call site, or are it */
};

static void selected_free(struct selected *selected)
{
	query_free(&selected->query);
	query_profile_free(&selected->answer);
}
DEFINE_AUTO_VALUE(selected, selected_free);

/* Takes the weight from each stack that does not begin with the names. */
static void keep_call_site(struct selected *selected, const text_vec *names)
{
	struct profile *profile = selected->answer.profile;
	/* By node: how many of the names it has passed, or PROFILE_NONE once it has left them. */
	AUTO_FREE uint32_t *passed = xcalloc(profile->nodes.count, sizeof(*passed));

	for (uint32_t i = 0; i < profile->nodes.count; i++) {
		struct node *node = &profile->nodes.items[i];

		passed[i] = i == PROFILE_ROOT ? 0 : passed[node->parent];
		if (i != PROFILE_ROOT && passed[i] < names->count) {
			bool follows = text_equal(profile_node_frame(profile, i)->name,
						  names->items[passed[i]]);

			passed[i] = follows ? passed[i] + 1 : PROFILE_NONE;
			selected->site_nodes += follows;
		}
		if (passed[i] != names->count)
			*node = (struct node){ node->parent, .frame = node->frame };
	}
}

static int select_stacks(const struct api *api, const struct api_request *request,
			 const struct connect_request *asked, struct selected *selected,
			 struct error *err)
{
	if (connect_select(api, request, asked, &selected->query, err) < 0 ||
	    query_profile(api->source, &selected->query, false, &selected->answer, err) < 0)
		return error_code(err->code);
	keep_call_site(selected, &asked->call_site);
	return 0;
}

static size_t flame_nodes(double asked)
{
	return !asked ? DEFAULT_NODES : asked < 1 ? MAX_NODES : (size_t)MIN(asked, MAX_NODES);
}

/* `right` is NULL unless it is a diff. */
static int select_levels(const struct api *api, const struct api_request *request,
			 const struct connect_request *left, const struct connect_request *right,
			 struct flame_levels *graph, const struct kind **kind, struct error *err)
{
	AUTO(selected) struct selected first = {};
	AUTO(selected) struct selected second = {};

	if (select_stacks(api, request, left, &first, err) < 0 ||
	    (right && select_stacks(api, request, right, &second, err) < 0))
		return error_code(err->code);
	if (right && first.query.kind != second.query.kind)
		return error_set(err, -EINVAL, "the two sides must have one profile type");
	*kind = first.query.kind;
	return flame_levels_make(first.answer.profile, second.answer.profile,
				 flame_nodes(left->max_nodes ?:
						     right   ? right->max_nodes :
							       0),
				 graph, err);
}

static int reply_with_levels(const struct api *api, const struct api_request *request,
			     const struct connect_request *asked, struct api_reply *reply,
			     struct error *err)
{
	AUTO(flame_levels) struct flame_levels graph = {};
	struct connect_writer writer;
	const struct kind *kind;

	if (select_levels(api, request, asked->left ?: asked, asked->right, &graph, &kind, err) < 0)
		return error_code(err->code);
	writer = connect_begin_reply(asked, reply);
	connect_add_levels(&writer, &graph);
	return connect_end_reply(&writer);
}

/* Moves the weight of all but the heaviest nodes to a leaf beneath the last of those. */
static void prune(struct profile *profile, size_t max_nodes)
{
	AUTO(outline) struct outline outline =
		outline_make(profile, &(struct write_options){ .max_nodes = max_nodes });
	uint32_t count = (uint32_t)profile->nodes.count;
	/* By node: the last one that is kept, on the way to it. */
	AUTO_FREE uint32_t *kept = xcalloc(count, sizeof(*kept));

	vec_for_each(row, &outline.rows)
		kept[row->node] = row->node;
	for (uint32_t i = 1; i < count; i++) {
		struct node node = profile->nodes.items[i];

		if (kept[i] == i)
			continue;
		kept[i] = kept[node.parent];
		if (!(node.weight > 0))
			continue;
		profile->nodes.items[i].weight = 0;
		profile_add(profile,
			    profile_child(
				    profile, kept[i],
				    profile_frame(profile, &(struct frame){ .name = FLAME_OTHER })),
			    node.weight, 0);
	}
}

/* The callers' lines would split the call site into many nodes, of which pruning might leave few.
 * And Drilldown takes all the functions of a location for leaves, so none may be inlined. */
static void simplify_call_site(struct selected *selected, const char *function)
{
	AUTO(profile) struct profile *whole = MOVE(selected->answer.profile);
	AUTO_FREE uint32_t *copies = xcalloc(whole->nodes.count, sizeof(*copies));
	struct profile *simple = selected->answer.profile = profile_new(whole->unit);

	for (uint32_t i = 1; i < whole->nodes.count; i++) {
		const struct node *node = &whole->nodes.items[i];
		struct frame frame = *profile_node_frame(whole, i);

		frame.at = text_equal(frame.name, function) ? frame.at : 0;
		frame.kind = frame.kind == FRAME_INLINED ? FRAME_USER : frame.kind;
		copies[i] =
			profile_child(simple, copies[node->parent], profile_frame(simple, &frame));
		profile_add(simple, copies[i], node->weight, node->samples);
	}
}

static int add_profile(const struct api *api, const struct api_request *request,
		       const struct connect_request *asked, struct connect_writer *writer,
		       struct error *err)
{
	AUTO(selected) struct selected selected = { .query.lines = true };

	if (select_stacks(api, request, asked, &selected, err) < 0)
		return error_code(err->code);
	if (asked->call_site.count)
		simplify_call_site(&selected, vec_last(&asked->call_site));
	if (asked->max_nodes >= 1)
		prune(selected.answer.profile,
		      (size_t)MIN(asked->max_nodes, FORMAT_MAX_NODES) + selected.site_nodes);

	struct window window = selected.query.window;
	struct document document = { .profile = selected.answer.profile,
				     .kind = selected.query.kind,
				     .start = window.from,
				     .length = window.to - window.from,
				     .period = selected.answer.extent.coverage.period };

	return connect_add_pprof(writer, &document, &request->budget, err);
}

int connect_select_profile(const struct api *api, const struct api_request *request,
			   struct api_reply *reply, struct error *err)
{
	static const struct connect_field schema[] = {
		STACK_FIELDS(6),
		CONNECT_REFUSED(8, "trace_id_selector", "traceIdSelector"),
		{},
	};
	AUTO(connect_request) struct connect_request asked = {};
	struct connect_writer writer;

	if (connect_read(request, schema, &asked, err) < 0)
		return -EINVAL;
	writer = connect_begin_reply(&asked, reply);
	return add_profile(api, request, &asked, &writer, err) ?: connect_end_reply(&writer);
}

int connect_select_stacktraces(const struct api *api, const struct api_request *request,
			       struct api_reply *reply, struct error *err)
{
	AUTO(connect_request) struct connect_request asked = {};
	struct connect_writer writer;

	if (connect_read(request, stacktraces_fields, &asked, err) < 0)
		return -EINVAL;
	if (asked.format == AS_DEFAULT || asked.format == AS_FLAME_GRAPH)
		return reply_with_levels(api, request, &asked, reply, err);
	if (asked.format != AS_PPROF) {
		error_fill(err, -EINVAL, "this 'format' is not supported");
		return error_hint(err, "use %s or %s", format_names[AS_FLAME_GRAPH],
				  format_names[AS_PPROF]);
	}
	writer = connect_begin_reply(&asked, reply);
	connect_begin_message(&writer, 5, "pprof");
	connect_begin_message(&writer, 1, "profile");
	if (add_profile(api, request, &asked, &writer, err) < 0)
		return error_code(err->code);
	connect_end_message(&writer);
	connect_end_message(&writer);
	return connect_end_reply(&writer);
}

int connect_diff(const struct api *api, const struct api_request *request, struct api_reply *reply,
		 struct error *err)
{
	static const struct connect_field schema[] = {
		CONNECT_FIELD(1, "left", "left", FIELD_REQUEST, left, .fields = stacktraces_fields),
		CONNECT_FIELD(2, "right", "right", FIELD_REQUEST, right,
			      .fields = stacktraces_fields),
		{},
	};
	AUTO(connect_request) struct connect_request asked = {};

	if (connect_read(request, schema, &asked, err) < 0)
		return -EINVAL;
	if (!asked.left || !asked.right)
		return error_set(err, -EINVAL, "a diff needs both 'left' and 'right'");
	return reply_with_levels(api, request, &asked, reply, err);
}

/* `names` are those of the three parameters: a query such as TYPE{SELECTOR}, its start, its end. */
static int read_parameters(const struct api_request *request, const char *const names[3],
			   struct connect_request *ret, struct error *err)
{
	const char *query = api_param(request, names[0]);
	int64_t from = request->now - HOUR, until = request->now, max_nodes = 0;

	if (!query)
		return error_set(err, -EINVAL, "'%s' is missing", names[0]);
	if (api_param_time(request, names[1], &from, err) < 0 ||
	    api_param_time(request, names[2], &until, err) < 0 ||
	    api_param_integer(request, "max-nodes", -1, INT32_MAX, &max_nodes, err) < 0 ||
	    api_param_integer(request, "maxNodes", -1, INT32_MAX, &max_nodes, err) < 0 ||
	    api_param_choice(request, "format", (const char *[]){ "json", NULL }, &(int){ 0 },
			     err) < 0)
		return -EINVAL;
	ret->profile_type = arena_strndup(&ret->strings, query, strcspn(query, "{"));
	vec_push(&ret->selectors, query + strcspn(query, "{"));
	ret->start = round(to_seconds(from) * 1000);
	ret->end = round(to_seconds(until) * 1000);
	ret->max_nodes = (double)max_nodes;
	return 0;
}

static int render(const struct api *api, const struct api_request *request,
		  const char *const *left_names, const char *const *right_names,
		  struct api_reply *reply, struct error *err)
{
	AUTO(connect_request) struct connect_request left = {};
	AUTO(connect_request) struct connect_request right = {};
	AUTO(flame_levels) struct flame_levels graph = {};
	const struct kind *kind = NULL;
	struct json_writer json;

	if (read_parameters(request, left_names, &left, err) < 0 ||
	    (right_names && read_parameters(request, right_names, &right, err) < 0) ||
	    select_levels(api, request, &left, right_names ? &right : NULL, &graph, &kind, err) < 0)
		return error_code(err->code);
	json = api_begin_json(reply);
	flamebearer_write(&json, &graph, kind);
	return api_end_json(&json);
}

int connect_render(const struct api *api, const struct api_request *request,
		   struct api_reply *reply, struct error *err)
{
	return render(api, request, (const char *[]){ "query", "from", "until" }, NULL, reply, err);
}

int connect_render_diff(const struct api *api, const struct api_request *request,
			struct api_reply *reply, struct error *err)
{
	return render(api, request, (const char *[]){ "leftQuery", "leftFrom", "leftUntil" },
		      (const char *[]){ "rightQuery", "rightFrom", "rightUntil" }, reply, err);
}
