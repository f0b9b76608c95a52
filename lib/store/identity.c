#include "store/identity.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/text.h"
#include "store/schema.h"

void identity_read(struct db *db, int64_t origin, struct store_identity *identity)
{
	sqlite3_stmt *row =
		schema_format(db) < 2 ?
			db_query(db, "SELECT 0, uuid, NULL, 0, 0, 0 FROM state") :
			db_query(db,
				 "SELECT id, uuid, host, machine, file, began FROM origins"
				 " WHERE id <= ? ORDER BY id DESC",
				 DB_INT(origin));

	if (!db_next(db, row) || sqlite3_column_bytes(row, 1) != sizeof(identity->uuid)) {
		db_damaged(db, "its UUID");
		return;
	}
	identity->origin = sqlite3_column_int64(row, 0);
	memcpy(identity->uuid, sqlite3_column_blob(row, 1), sizeof(identity->uuid));
	identity->host = db_has(row, 2) ? xstrdup(db_text(row, 2)) : NULL;
	identity->machine = sqlite3_column_int64(row, 3);
	identity->file = sqlite3_column_int64(row, 4);
	identity->began = sqlite3_column_int64(row, 5);
	sqlite3_reset(row);
}

/* A container often has no such file, and then only the host's name counts. */
static uint64_t read_machine(void)
{
	AUTO(buf) struct buf id = {};
	struct error ignored;

	if (buf_read_file(&id, "/etc/machine-id", 256, &ignored) < 0 || !id.size)
		return 0;
	return hash_bytes(id.data, id.size, 0);
}

/* A copy is born later than its original. Not every file system keeps that time. */
static uint64_t read_file(int fd)
{
	struct statx file;

	if (statx(fd, "", AT_EMPTY_PATH, STATX_BTIME | STATX_INO, &file) < 0)
		return 0;
	if (file.stx_mask & STATX_BTIME)
		return hash_bytes(&file.stx_btime.tv_nsec, sizeof(file.stx_btime.tv_nsec),
				  file.stx_btime.tv_sec);
	return hash_bytes(&file.stx_ino, sizeof(file.stx_ino), 0);
}

void identity_claim(struct store_identity *identity, const char *host, int fd, int64_t now)
{
	uint64_t machine = read_machine() ?: identity->machine;
	uint64_t file = read_file(fd) ?: identity->file;

	if (identity->host && (!text_equal(identity->host, host) ||
			       (identity->machine && identity->machine != machine) ||
			       (identity->file && identity->file != file)))
		identity_renew(identity, now);
	free(identity->host);
	identity->host = xstrdup(host);
	identity->machine = machine;
	identity->file = file;
}

void identity_renew(struct store_identity *identity, int64_t now)
{
	identity->began = now;
	identity->origin++;
	sqlite3_randomness(sizeof(identity->uuid), identity->uuid);
}

void identity_save(struct db *db, const struct store_identity *identity)
{
	struct buf uuid = { .data = (char *)identity->uuid, .size = sizeof(identity->uuid) };

	if (!db_number(db, "SELECT 1 FROM origins WHERE id = ?", DB_INT(identity->origin)))
		db_run(db, "UPDATE releases SET inherited_cpu = cpu, inherited_samples = samples");
	db_run(db, "REPLACE INTO origins VALUES (?,?,?,?,?,?)", DB_INT(identity->origin),
	       DB_BLOB(&uuid), DB_TEXT(identity->host), DB_INT(identity->machine),
	       DB_INT(identity->file), DB_INT(identity->began));
}

void identity_format_uuid(const struct store_identity *identity, char text[static UUID_TEXT_SIZE])
{
	for (int i = 0; i < 16; i++) {
		uint8_t byte = identity->uuid[i];

		/* The marks of a random UUID (RFC 9562, version 4). */
		if (i == 6)
			byte = 0x40 | (byte & 0x0f);
		if (i == 8)
			byte = 0x80 | (byte & 0x3f);
		if (i == 4 || i == 6 || i == 8 || i == 10)
			*text++ = '-';
		text += snprintf(text, 3, "%02x", byte);
	}
}

void identity_free(struct store_identity *identity)
{
	free(MOVE(identity->host));
}
