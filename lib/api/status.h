/* GET /api/v1/status: the store's state, and whatever a running daemon adds. */
#pragma once

#include "api/api.h"

struct store_status;

extern const struct api_route api_status_routes[];

/* Adds a sentence to an open array for each thing that is amiss with the store. */
void status_add_store_warnings(struct json_writer *json, const struct store_status *status);
