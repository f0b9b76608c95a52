/* Captures in the store. They expire with the retention, counted from when they were stored, and
 * the oldest go first once captures fill a quarter of the size cap. */
#pragma once

#include "profile/capture.h"
#include "store/store.h"

struct capture_info {
	int64_t id;
	enum capture_state state;
	int64_t start, length;
	uint32_t frequency;
	uint64_t samples;
	struct labels labels;
	struct error failure; /* of a failed one */
};

struct capture_list {
	VEC(struct capture_info) list; /* newest first */
};

/* Lists a capture as recording, under an id that is never used again. One that is still recording
 * when the store is next opened for writing has failed. */
MUST_CHECK int store_reserve_capture(struct store *store, int64_t start, int64_t length,
				     uint32_t frequency, int64_t *id, struct error *err);

/* *id is a reserved id, or 0 to be given a new one. */
MUST_CHECK int store_put_capture(struct store *store, const struct capture *capture, int64_t *id,
				 struct error *err);

/* For the capture that came with an import. It takes from the imports' share of the cap, and is
 * deleted with its import. */
MUST_CHECK int store_put_imported_capture(struct store *store, const struct capture *capture,
					  int64_t import, int64_t *id, struct error *err);
MUST_CHECK int store_fail_capture(struct store *store, int64_t id, const struct error *why,
				  struct error *err);

/* -ENOENT if there is none. `capture` may be NULL; *capture is set only for one that is done. */
MUST_CHECK int store_get_capture(struct store *store, int64_t id, struct capture_info *info,
				 struct capture **capture, struct error *err);
MUST_CHECK int store_list_captures(struct store *store, struct capture_list *captures,
				   struct error *err);

/* "recording", "done" or "failed". */
const char *capture_state_name(enum capture_state state);

void capture_info_free(struct capture_info *info);
DEFINE_AUTO_VALUE(capture_info, capture_info_free);
void capture_list_free(struct capture_list *captures);
DEFINE_AUTO_VALUE(capture_list, capture_list_free);
