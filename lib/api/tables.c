#include "api/api.h"
#include "api/captures.h"
#include "api/status.h"

const struct api_route *const api_tables[] = {
	api_status_routes,
	api_capture_routes,
	NULL,
};
