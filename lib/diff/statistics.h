/* The distributions that the tests need. */
#pragma once

#include <stddef.h>

/* The chance that Student's t is farther from zero than `t`. `degrees` may be INFINITY. */
double student_tail(double t, double degrees);

/* The t whose two-sided tail is `chance`. */
double student_quantile(double chance, double degrees);
