/* The routes that Pyroscope's SDKs and Grafana Alloy send profiles to. */
#pragma once

#include "api/api.h"

#define PUSHER_PREFIX "/push.v1.PusherService/"

extern const struct api_route push_routes[];
