/* What the API shows of the fleet. */
#pragma once

#include "api/api.h"

struct server;

/* GET /api/v1/hosts. */
extern const struct api_route fleet_routes[];

/* The status's members "shipping" and "fleet", each null where its flag was not given. */
void fleet_add_status(struct json_writer *json, const struct server *server);

/* Items of the status's "warnings". */
void fleet_add_warnings(struct json_writer *json, const struct server *server);
