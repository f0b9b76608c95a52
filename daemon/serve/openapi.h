/* GET /api/v1/openapi.json, which is the file of that name beside this one. */
#pragma once

#include "api/api.h"

extern const struct api_route openapi_routes[];

/* Ends with a NUL. */
extern const char openapi_document[];
