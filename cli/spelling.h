/* A mistyped label or value is no error to the API: it just selects nothing. These ask what the
 * query's window holds, and say on standard error what was probably meant. */
#pragma once

#include "client.h"

/* Checks the labels in `group_by` and, if the query found nothing, its selector. */
void check_spelling(struct client *client, const struct call *query, bool found_nothing);

/* Returns whether the window is known to lack the label. */
bool suggest_label(struct client *client, const struct call *query, const char *name);
