/* What can be tried of the collector before it starts, or without starting it. */
#include "collect/collector.h"
#include "collect/preflight.h"
#include "collect/programs.h"
#include "collect/scope.h"
#include "collect/ticker.h"
#include "targets/rules.h"

int collector_precheck(const struct collector_options *options, struct error *err)
{
	if (scope_check(options, err) < 0 || preflight_check(err) < 0)
		return err->code;
	return perf_needs_sys_admin() ? ticker_check(err) : 0;
}

int collector_check(const struct collector_options *options, struct error *err)
{
	AUTO(rules) struct rules *rules = NULL;
	AUTO(programs) struct programs *programs = NULL;
	AUTO_FREE warning_vec warnings = {};
	struct collector_options everything = *options;

	everything.preload_runtimes = true;
	if (collector_precheck(options, err) < 0 ||
	    rules_new(options->rules.items, options->rules.count, &rules, err) < 0 ||
	    programs_load(&everything, &programs, err) < 0)
		return err->code;
	preflight_log_warnings(&warnings);
	return ticker_check(err);
}
