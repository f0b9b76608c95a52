/* What a file measures, for the store: its kind, and what its weights are worth in that kind's
 * unit.
 *
 * Folded text and a few other formats hold bare numbers, which are usually counts of samples. Where
 * they look like anything else, the file is refused until the user says what it holds. */
#pragma once

#include "formats/format.h"

#define DEFAULT_FREQUENCY 99
/* What a file is taken to cover if it does not say: one bucket of the daemon's default. */
#define DEFAULT_LENGTH (10 * SECOND)

/* What the user has said of a file. Each is NULL or 0 where they have not. */
struct measure_hints {
	const char *kind, *unit;
	const struct kind *stored; /* the kind named by `kind`, if the store has it */
	double frequency;
	int64_t length; /* for how long the file ran; always set */
};

struct measure {
	const struct kind *kind;
	double scale;		    /* from the file's weights to the kind's unit */
	int64_t period;		    /* the usual weight of one sample; 0 if there is none */
	bool counts_samples;	    /* the file's bare numbers are counts of samples */
	int assumed_frequency;	    /* where nothing said what they are; else 0 */
	const char *dropped_labels; /* the samples' own, separated by spaces; may be NULL */
};

/* -EINVAL if the hints do not fit the file, or -EBADMSG if more of them are needed. */
MUST_CHECK int measure_document(const struct document *document, const struct measure_hints *hints,
				struct measure *ret, struct error *err);

/* Whether bare numbers that add up to `total` are too large to be counts of samples. */
bool is_too_much_for_samples(double total, size_t stacks, int64_t length);

/* Whether a file that cannot say so itself seems to have been written with its leaves first. */
bool document_seems_inverted(const struct document *document);
