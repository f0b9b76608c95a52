/* The calls that Grafana's stock Pyroscope data source makes. */
#pragma once

#include "api/api.h"

#define CONNECT_PREFIX "/querier.v1.QuerierService/"

extern const struct api_route connect_routes[];
