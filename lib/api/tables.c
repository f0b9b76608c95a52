#include "api/api.h"
#include "api/captures.h"
#include "api/imports.h"
#include "api/routes.h"
#include "api/status.h"

const struct api_route *const api_tables[] = {
	api_profile_routes, api_top_routes,	      api_function_routes,
	api_holder_routes,  api_waiting_routes,	      api_series_routes,
	api_moment_routes,  api_stall_routes,	      api_import_routes,
	api_diff_routes,    api_release_routes,	      api_status_routes,
	api_capture_routes, api_stored_import_routes, api_attention_routes,
	api_memory_routes,  api_event_routes,	      NULL,
};
