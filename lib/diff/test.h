/* Whether a candidate's cost for each unit of its peers' differs between the sides. */
#pragma once

#include "diff/model.h"
#include "diff/variation.h"

/* What is known of the noise, beyond what one function's windows show. */
struct noise {
	/* How many times counting error the typical function scatters by; never below 1. */
	double dispersion;
	/* How this function differs between two runs of the same code. */
	struct habit habit;
};

struct test {
	double effect; /* the logarithm of the ratio of target to base */
	double error;  /* its standard error */
	double degrees;
	double within[SIDES]; /* each side's part of the variance, which more data would shrink */
	double chance;	      /* of a difference this large from noise alone */
	double dispersion;    /* its own, as in `struct noise`; NAN with too few replicates */
	/* Its relative drift between windows of time, beyond counting error; NAN with too few. */
	double history;
	struct observation seen; /* what a later comparison can learn from this one */
};

/* How well the candidate would explain the difference between the sides, by counting alone: a
 * chi-square of one degree. It needs no replicates. */
double test_deviance(const struct measurement *measured);

/* By Welch's test, with the variance taken between replicates and never below counting error. */
struct test test_run(const struct pair *pair, const struct measurement *measured,
		     const struct noise *noise);
