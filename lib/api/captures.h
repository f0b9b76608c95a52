/* The routes that start, list and export captures. */
#pragma once

#include "api/api.h"

extern const struct api_route api_capture_routes[];
