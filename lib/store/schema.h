/* The tables, and the steps from each format to the next. */
#pragma once

#include "store/db.h"

#define STORE_APPLICATION_ID 0x536d6c64 /* "Smld" */

/* Brings a store of `format`, which is 0 for an empty file, up to STORE_FORMAT: all or nothing. */
void schema_upgrade(struct db *db, int format);
