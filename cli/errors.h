/* Errors in the client's terms. */
#pragma once

#include "command.h"

/* Prints an error and its hint. Where they name a parameter of the API that the command has a flag
 * for, the flag is named instead. */
void print_error(const struct invocation *invocation, const struct error *err);
