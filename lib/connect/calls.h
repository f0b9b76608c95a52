/* The handlers behind the routes in querier.c. */
#pragma once

#include "connect/selection.h"

typedef int connect_call(const struct api *api, const struct api_request *request,
			 struct api_reply *reply, struct error *err);

/* label_calls.c */
connect_call connect_label_names, connect_label_values, connect_series;
/* series.c */
connect_call connect_select_series;
/* stack_calls.c */
connect_call connect_select_stacktraces, connect_select_profile, connect_diff, connect_render,
	connect_render_diff;
