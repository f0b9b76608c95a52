#include "diff/work.h"

#include "diff/narrowing.h"
#include "query/scan.h"

/* A batch job also answers health checks and scrapes, but not this often. */
#define FEWEST_A_SECOND 1.0
#define FEWEST		30

int work_count(struct source *source, const struct query *query, const struct side *side,
	       double *ret, struct error *err)
{
	AUTO(narrowed) struct narrowed requests =
		narrowed_from(query, KIND_REQUESTS, LABELS_WITHIN_PROCESS);
	AUTO(scan) struct scan scan = { .query = &requests.query,
					.window = side->span,
					.detail = SOURCE_TOTALS };
	double count;

	*ret = 0;
	if (query->kind != KIND_CPU || !query_fixed_value(query, "service") || !side->duration)
		return 0;
	if (scan_run(source, &scan, err) < 0)
		return error_code(err->code);
	count = scan.result.total.weight;
	if (count >= MAX(FEWEST, FEWEST_A_SECOND * to_seconds(side->duration)))
		*ret = count;
	return 0;
}
