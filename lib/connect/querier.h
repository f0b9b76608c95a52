/* The calls that Grafana's Pyroscope data source and its Profiles Drilldown app make. */
#pragma once

#include "api/api.h"
#include "base/text.h"

#define CONNECT_PREFIX "/querier.v1.QuerierService/"

/* Whether it is a path of Pyroscope's, served or not. Its clients expect Connect's form of error.
 */
static inline bool connect_serves(const char *path)
{
	return strstr(path, ".v1.") || text_after(path, "/pyroscope/");
}

extern const struct api_route connect_routes[];
