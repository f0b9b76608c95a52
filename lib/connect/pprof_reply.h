/* A profile as pprof's message, inside a reply in either encoding. */
#pragma once

#include "connect/message.h"
#include "formats/format.h"

/* Writes the message's fields, into whatever message is open. It has one sample type. */
MUST_CHECK int connect_add_pprof(struct connect_writer *writer, const struct document *document,
				 const struct budget *budget, struct error *err);
