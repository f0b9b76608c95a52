/* The tables of routes that need only a source or a store. */
#pragma once

#include "api/api.h"

extern const struct api_route api_profile_routes[];
extern const struct api_route api_function_routes[], api_top_routes[];
extern const struct api_route api_holder_routes[];
extern const struct api_route api_series_routes[];
extern const struct api_route api_moment_routes[];
extern const struct api_route api_stall_routes[];
extern const struct api_route api_memory_routes[], api_event_routes[];
extern const struct api_route api_waiting_routes[];
extern const struct api_route api_attention_routes[];
extern const struct api_route api_import_routes[];
extern const struct api_route api_diff_routes[];
extern const struct api_route api_release_routes[];
