/* Turns what a file holds into the rows of a bucket. */
#pragma once

#include "formats/measure.h"

/* Adds a row for each set of the samples' own labels, with `labels` added to each. Whatever has to
 * be left out is added to the document's warnings. */
MUST_CHECK int document_to_bucket(struct document *document, const struct measure *measure,
				  const struct labels *labels, struct bucket *bucket,
				  struct error *err);
