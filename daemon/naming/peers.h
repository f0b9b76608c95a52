/* Labels a sample with the other end of its connection. For the sampling loop. */
#pragma once

#include "naming/namer.h"

/* Sets `peer`, and `peer_service` if a profiled process answers there. The key must be covered. */
void peers_label(struct name_sources *sources, const struct sample_key *key, struct labels *labels);
