/* Kinds as Pyroscope names them. A profile type's ID has five parts, separated by colons:
 * name, sample type, sample unit, period type and period unit. */
#pragma once

#include "connect/message.h"
#include "profile/source.h"
#include "query/selector.h"

#define LABEL_PROFILE_TYPE "__profile_type__"

/* Writes a ProfileType message for cpu, offcpu, wall and each other kind in the source. */
MUST_CHECK int connect_add_types(struct connect_writer *writer, struct source *source,
				 struct error *err);

MUST_CHECK int connect_find_type(struct source *source, const char *id, const struct kind **ret,
				 struct error *err);

/* Pyroscope gives each profile its type's ID as a label, and each part of that as another. */
bool connect_is_type_label(const char *name);
struct labels connect_type_labels(const struct kind *kind);

/* Appends each kind whose type has labels that the selector matches. */
MUST_CHECK int connect_match_types(struct source *source, const struct selector *selector,
				   const struct budget *budget, kind_vec *ret, struct error *err);
