/* The routes that list and delete imports, and what tells a retried import from a new one. */
#pragma once

#include "api/api.h"
#include "store/imports.h"

extern const struct api_route api_stored_import_routes[];

/* Two requests get the same key if their bodies and parameters are the same. Without the `key`
 * parameter, the times that they are stored at must also be near each other. */
struct import_note import_note_of(const struct api_request *request);
