/* Smolder's own JSON: frames, and nodes in columns, as members of an object that is open. */
#pragma once

#include "formats/format.h"

/* "frames", "nodes" and "pruned". Uses `max_nodes` and `path`; a path that the profile lacks is
 * followed as far as it goes. */
void json_add_profile(struct json_writer *json, const struct profile *profile,
		      const struct write_options *options);

/* "start", "length", "frequency", "lost", "labels", "frames", "nodes", "waits" and "threads". */
void json_add_capture(struct json_writer *json, const struct capture *capture);

/* One frame's "name", "kind", and where known "module", "file" and "line". */
void json_add_frame(struct json_writer *json, const struct frame *frame);

/* "frames": all of a profile's, in the order of their ids. */
void json_add_frames(struct json_writer *json, const struct profile *profile, bool with_layers);

/* For other tools' formats: the members by which Smolder knows what a file of its own holds. */
void json_add_own_members(struct json_writer *json, const struct document *document,
			  const struct write_options *options);

/* What the json format writes within its braces: the header, the profile's members, and for a
 * document with a capture, "capture": an object of the capture's members. Needs a profile. */
void json_add_document(struct json_writer *json, const struct document *document,
		       const struct write_options *options);
