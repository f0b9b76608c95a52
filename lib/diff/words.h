/* A comparison in sentences. */
#pragma once

#include "base/units.h"
#include "diff/diff.h"

/* Fills in the summary and the warnings. */
void words_explain(struct diff *diff);

/* "parse takes 21% more (+14% to +28%)", with no full stop. */
void words_add_cause(const struct diff *diff, const struct cause *cause, struct buf *out);

/* ", under render, at orders.py:8", or as much of it as is known. */
void words_add_place(const struct diff *diff, const struct cause *cause, struct buf *out);

/* "21%", "4.5%", "0.03%": the size of a relative change or a share. */
struct short_text words_percent(double fraction);

/* The same with its sign. */
struct short_text words_change(double change);

/* A weight in the unit of the comparison: "1.50 s", "125 samples", "4000 cycles". */
struct short_text words_weight(const struct diff *diff, double weight);
