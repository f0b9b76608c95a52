/* GET /metrics, in Prometheus's text format. It reads no samples, so scraping is cheap. */
#pragma once

#include "api/api.h"

extern const struct api_route metrics_routes[];
