#include "connect/selection.h"

#include "api/code_settings.h"
#include "base/text.h"
#include "connect/types.h"

#define LABEL_SERVICE_NAME "service_name"
/* Drilldown shows nothing that lacks a service's name. */
#define NO_SERVICE "[no service]"

const char *connect_stored_label(const char *name)
{
	if (connect_is_type_label(name))
		return NULL;
	return text_equal(name, LABEL_SERVICE_NAME) ? "service" : name;
}

struct labels connect_show_labels(const struct labels *stored, const struct kind *kind,
				  const text_vec *names)
{
	AUTO(labels) struct labels all = connect_type_labels(kind);
	struct labels shown = {};

	labels_merge(&all, stored);
	labels_set(&all, LABEL_OWN, NULL);
	labels_set(&all, LABEL_SERVICE_NAME,
		   *labels_get(stored, "service") ? labels_get(stored, "service") : NO_SERVICE);
	if (!names)
		labels_merge(&shown, &all);
	for (size_t i = 0; names && i < names->count; i++)
		labels_set(&shown, names->items[i], labels_get(&all, names->items[i]));
	return shown;
}

void connect_add_labels(struct connect_writer *writer, const struct labels *labels)
{
	connect_begin_list(writer, "labels");
	vec_for_each(label, &labels->pairs) {
		connect_begin_message(writer, 1, NULL);
		connect_add_text(writer, 1, "name", label->name);
		connect_add_text(writer, 2, "value", label->value);
		connect_end_message(writer);
	}
	connect_end_list(writer);
}

static void translate_matcher(struct matcher *matcher)
{
	if (!text_equal(matcher->name, LABEL_SERVICE_NAME))
		return;
	free(matcher->name);
	matcher->name = xstrdup("service");
	if (text_equal(matcher->value, NO_SERVICE))
		*matcher->value = '\0';
}

static int read_selector(struct source *source, const char *text, struct query *query,
			 kind_vec *kinds, struct error *err)
{
	AUTO(selector) struct selector of_types = {};
	struct selector *selector = &query->selector;

	if (selector_parse(selector, text, err) < 0)
		return error_wrap(err, "bad selector");
	for (size_t i = selector->matchers.count; i-- > 0;) {
		struct matcher *matcher = &selector->matchers.items[i];

		translate_matcher(matcher);
		if (!connect_is_type_label(matcher->name))
			continue;
		/* Grafana's editor sends an empty type until one is chosen. */
		if (*matcher->value)
			vec_push(&of_types.matchers, *matcher);
		else
			matcher_free(matcher);
		vec_remove(&selector->matchers, i);
	}
	return connect_match_types(source, &of_types, query->budget, kinds, err);
}

static int read_window(const struct api_request *request, const struct connect_request *asked,
		       struct window *window, struct error *err)
{
	double latest = to_seconds(INT64_MAX / 2) * 1000;

	if (asked->start < 0 || asked->end < 0 || asked->start > latest || asked->end > latest)
		return error_set(err, -EINVAL, "'start' and 'end' must be Unix milliseconds");
	window->to = asked->end ? (int64_t)asked->end * MILLISECOND : request->now;
	window->from = (int64_t)asked->start * MILLISECOND;
	if (!asked->start && !asked->end)
		window->from = window->to - HOUR;
	if (window->from >= window->to)
		return error_set(err, -EINVAL, "'start' must come before 'end'");
	return 0;
}

int connect_read_query(const struct api *api, const struct api_request *request,
		       const struct connect_request *asked, size_t selector, struct query *query,
		       kind_vec *kinds, struct error *err)
{
	query->budget = &request->budget;
	if (read_selector(api->source,
			  selector < asked->selectors.count ? asked->selectors.items[selector] :
							      NULL,
			  query, kinds, err) < 0)
		return error_code(err->code);
	return read_window(request, asked, &query->window, err);
}

int connect_group_by(struct query *query, const text_vec *names, struct error *err)
{
	vec_for_each(name, names) {
		const char *stored = connect_stored_label(*name);
		bool known = !stored;

		vec_for_each(other, &query->group_by)
			known = known || text_equal(*other, stored);
		if (label_check_name(*name, err) < 0 ||
		    (!known && query_group_by(query, stored, err) < 0))
			return error_code(err->code);
	}
	return 0;
}

int connect_select(const struct api *api, const struct api_request *request,
		   const struct connect_request *asked, struct query *query, struct error *err)
{
	AUTO_FREE kind_vec kinds = {};
	bool matched = false;

	if (connect_read_query(api, request, asked, 0, query, &kinds, err) < 0 ||
	    connect_find_type(api->source, asked->profile_type ?: "", &query->kind, err) < 0)
		return error_code(err->code);
	if (connect_group_by(query, &asked->group_by, err) < 0)
		return error_wrap(err, "bad 'group_by'");
	vec_for_each(kind, &kinds)
		matched |= *kind == query->kind;
	if (!matched)
		return error_set(err, -EINVAL, "the selector rules out the profile type '%.100s'",
				 asked->profile_type);
	/* As on the page. */
	query->hide_idle = !query_uses_label(query, "wait");
	query->filter.hide_interpreter = true;
	return api->code ? code_settings_give_rules(api->code, &query->filter.rules, err) : 0;
}
