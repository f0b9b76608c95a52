/* A comparison as a report for a pull request, in GitHub's Markdown. Names in it are inert. */
#pragma once

#include "diff/diff.h"

/* `gate` may be NULL. */
void markdown_write(const struct diff *diff, const struct regression_gate *gate, struct buf *out);
