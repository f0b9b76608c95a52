/* Which host a store belongs to. A fleet tells stores apart by their UUIDs, so a store that is
 * copied to another host, as in a machine image, must not go on under the same one.
 *
 * Each UUID that a store has had is an origin, with a number. A record keeps the origin under which
 * it was made, and a rollup never mixes two. So whichever copy ships an old record, the fleet sees
 * the same record, and counts it once. Failures are the connection's. */
#pragma once

#include "store/db.h"

#define UUID_TEXT_SIZE 37

struct store_identity {
	int64_t origin;
	uint8_t uuid[16];
	char *host;	  /* NULL until a daemon has opened the store */
	uint64_t machine; /* a hash of the machine's id */
	uint64_t file;	  /* a hash of what tells the file from its copies */
	int64_t began;	  /* when it took the place of the origin before; 0 for the first */
};

#define LATEST_ORIGIN INT64_MAX

/* Reads an origin into `identity`, which starts as all zeroes. */
void identity_read(struct db *db, int64_t origin, struct store_identity *identity);

/* Notes that this machine writes to the file `fd` under the name `host`. If any of the three was
 * another before, a new origin begins. */
void identity_claim(struct store_identity *identity, const char *host, int fd, int64_t now);

/* Begins a new origin. */
void identity_renew(struct store_identity *identity, int64_t now);

void identity_save(struct db *db, const struct store_identity *identity);
void identity_format_uuid(const struct store_identity *identity, char text[static UUID_TEXT_SIZE]);
void identity_free(struct store_identity *identity);
DEFINE_AUTO_VALUE(store_identity, identity_free);
