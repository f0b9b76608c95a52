/* The tables, and the steps from each format to the next. */
#pragma once

#include "store/db.h"

#define STORE_APPLICATION_ID 0x536d6c64 /* "Smld" */

/* Makes the tables in an empty file, in a transaction of its own. */
void schema_create(struct db *db);

/* Brings the store up to STORE_FORMAT, within the caller's transaction. No step rewrites or scans
 * the history: it only adds tables and columns, so it takes a few pages whatever the file's size.
 */
void schema_upgrade(struct db *db);

/* The format as this connection's snapshot has it. */
int schema_format(struct db *db);
