#include "diff/statistics.h"

#include <math.h>

#include "base/macros.h"

/* Past this, t is as good as normal. */
#define NORMAL_DEGREES 1e4

static double log_gamma(double x)
{
	int sign;

	return lgamma_r(x, &sign);
}

/* The regularized incomplete beta function, by the continued fraction of DLMF 8.17.22, which is
 * summed from its tail. It converges fast for x below (a + 1) / (a + b + 2). */
static double incomplete_beta(double x, double a, double b)
{
	double front =
		exp(a * log(x) + b * log1p(-x) + log_gamma(a + b) - log_gamma(a) - log_gamma(b));
	double tail = 1;

	for (int m = 20 + (int)sqrt(a + b); m >= 0; m--) {
		tail = 1 - (a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)) / tail;
		if (m > 0)
			tail = 1 + m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m)) / tail;
	}
	return front / a / tail;
}

double student_tail(double t, double degrees)
{
	double x = degrees / (degrees + t * t);
	double a = degrees / 2;

	if (t == 0)
		return 1;
	if (degrees > NORMAL_DEGREES)
		return erfc(fabs(t) / M_SQRT2);
	return x < (a + 1) / (a + 2.5) ? incomplete_beta(x, a, 0.5) :
					 1 - incomplete_beta(1 - x, 0.5, a);
}

double student_quantile(double chance, double degrees)
{
	double low = 1e-3, high = 1e9;

	for (int i = 0; i < 24; i++) {
		double middle = sqrt(low * high);

		if (student_tail(middle, degrees) > chance)
			low = middle;
		else
			high = middle;
	}
	return high;
}
