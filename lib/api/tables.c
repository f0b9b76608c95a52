#include "api/api.h"

const struct api_route *const api_tables[] = {
	NULL,
};
