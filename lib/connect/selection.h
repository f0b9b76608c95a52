/* From a request in Pyroscope's terms to a query, and from stored labels back to its terms.
 *
 * Pyroscope calls the label `service` service_name, and has labels for the profile's type, which
 * here is a kind. All other labels are the same in both. */
#pragma once

#include "connect/message.h"
#include "query/query.h"

#define WINDOW_FIELDS(first)                                          \
	CONNECT_FIELD(first, "start", "start", FIELD_INTEGER, start), \
		CONNECT_FIELD((first) + 1, "end", "end", FIELD_INTEGER, end)
#define SELECTION_FIELDS                                                                     \
	CONNECT_FIELD(1, "profile_typeID", "profileTypeID", FIELD_TEXT, profile_type),       \
		CONNECT_FIELD(2, "label_selector", "labelSelector", FIELD_TEXTS, selectors), \
		WINDOW_FIELDS(3)

/* Makes the query for a request that has SELECTION_FIELDS. */
MUST_CHECK int connect_select(const struct api *api, const struct api_request *request,
			      const struct connect_request *asked, struct query *query,
			      struct error *err);

/* Reads only the window and one of the selectors, if there are that many. The query gets no kind:
 * those that the selector allows are appended to `kinds`. */
MUST_CHECK int connect_read_query(const struct api *api, const struct api_request *request,
				  const struct connect_request *asked, size_t selector,
				  struct query *query, kind_vec *kinds, struct error *err);

/* Groups by the stored labels that these stand for. */
MUST_CHECK int connect_group_by(struct query *query, const text_vec *names, struct error *err);

/* The stored label that one of Pyroscope's stands for; NULL if it tells of the type. */
const char *connect_stored_label(const char *name);

/* A row's labels as Pyroscope would have them: those in `names`, or all if that is NULL. */
struct labels connect_show_labels(const struct labels *stored, const struct kind *kind,
				  const text_vec *names);

/* Writes the field `labels`, which is number 1 wherever it appears. */
void connect_add_labels(struct connect_writer *writer, const struct labels *labels);
