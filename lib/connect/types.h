/* Kinds as Pyroscope names them. A profile type's ID has five parts, separated by colons:
 * name, sample type, sample unit, period type and period unit. */
#pragma once

#include "connect/message.h"
#include "profile/source.h"

/* Writes a ProfileType message for cpu, offcpu, wall and each other kind in the source. */
MUST_CHECK int connect_add_types(struct connect_writer *writer, struct source *source,
				 struct error *err);

MUST_CHECK int connect_find_type(struct source *source, const char *id, const struct kind **ret,
				 struct error *err);
