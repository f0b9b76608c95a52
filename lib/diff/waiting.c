#include "diff/waiting.h"

#include <math.h>
#include <stdio.h>

#include "base/median.h"
#include "base/text.h"
#include "diff/narrowing.h"
#include "diff/statistics.h"
#include "diff/work.h"
#include "languages/layer.h"
#include "query/scan.h"

#define MAX_PEERS 8 /* that are looked into */

/* A new mix of requests moves the calls for each request too, so a change must be this large. */
#define CALLS_RATIO  1.5
#define FEWEST_MORE  0.25 /* calls for each request */
#define CALLS_SPREAD 0.1

/* Time in locks grows faster than the load does, and whenever a holder is kept from the CPU. So it
 * must grow this much, and by half of a request's CPU time, while those two held still. */
#define LOCK_RATIO  3
#define LOCK_OF_CPU 0.5
#define LIKE_LOAD   1.25
#define LOCK_SPREAD 0.3

struct waiting_search {
	struct diff *diff;
	struct source *source;
	const struct query *queries;
};

struct sides {
	struct side of[SIDES];
};

static void sides_free(struct sides *sides)
{
	side_free(&sides->of[BASE]);
	side_free(&sides->of[TARGET]);
}
DEFINE_AUTO_VALUE(sides, sides_free);

static struct narrowed narrow(const struct waiting_search *search, int side,
			      const struct kind *kind)
{
	struct narrowed narrowed =
		narrowed_from(&search->queries[side], kind, LABELS_WITHIN_PROCESS);

	narrowed.query.window = search->diff->pair.sides[side].span;
	narrowed.query.hide_idle = true;
	narrowed.query.count_events = kind == KIND_REMOTE;
	return narrowed;
}

static double amount_of(struct amount amount, enum cause_measure measure)
{
	return measure == MEASURE_CALLS ? amount.samples : amount.weight;
}

/* What the side has for each request. The middle window speaks for all, so a burst does not. */
static double steady_rate(const struct side *side, const struct side *cpu,
			  enum cause_measure measure)
{
	double windows[MAX_PARTS] = {};
	double whole = amount_of(side->total, measure);

	vec_for_each(entry, &side->entries)
		windows[entry->part[CUT_TIME]] += amount_of(entry->amount, measure);
	if (2 * side->parts[CUT_TIME] <= cpu->parts[CUT_TIME])
		return 0;
	return fmin(whole, 2 * median(windows, side->parts[CUT_TIME]) * side->parts[CUT_TIME]) /
	       cpu->work;
}

/* The function of the service's own whose part for each request moved most in `direction`. */
static uint32_t find_mover(const struct waiting_search *search, const struct sides *sides,
			   enum cause_measure measure, double direction)
{
	struct profile *names = search->diff->waiting_functions;
	AUTO_FREE VEC(double) moved = {};
	uint32_t most = PROFILE_NONE;

	for (int i = 0; i < SIDES; i++) {
		const struct side *side = &sides->of[i];
		AUTO_FREE uint32_t *answerers = profile_answerers(side->stacks, NULL);
		double factor =
			(i == TARGET ? direction : -direction) / search->diff->pair.sides[i].work;

		vec_for_each(entry, &side->entries) {
			uint32_t id;

			if (answerers[entry->node] == PROFILE_ROOT)
				continue;
			id = profile_frame(
				names, profile_node_frame(side->stacks, answerers[entry->node]));
			vec_resize(&moved, MAX(moved.count, id + 1));
			moved.items[id] += factor * amount_of(entry->amount, measure);
		}
	}
	for (uint32_t i = 0; i < moved.count; i++)
		if (moved.items[i] > (most == PROFILE_NONE ? 0 : moved.items[most]))
			most = i;
	return most;
}

static void add_cause(const struct waiting_search *search, const struct sides *sides,
		      enum cause_measure measure, const char *peer)
{
	const struct side *cpu = search->diff->pair.sides;
	double spread = measure == MEASURE_CALLS ? CALLS_SPREAD : LOCK_SPREAD, counting = 0;
	struct cause cause = { .measure = measure, .frame = PROFILE_NONE, .subtree = true };
	double *rates = cause.per_request;

	for (int i = 0; i < SIDES; i++) {
		cause.amount.of[i] = sides->of[i].total;
		rates[i] = amount_of(sides->of[i].total, measure) / cpu[i].work;
		counting += 1 / MAX(sides->of[i].total.samples, 1);
	}
	cause.status = rates[BASE] <= 0	  ? CAUSE_NEW :
		       rates[TARGET] <= 0 ? CAUSE_VANISHED :
					    CAUSE_CHANGED;
	cause.change = cause.low = cause.high = NAN;
	if (cause.status == CAUSE_CHANGED)
		cause_set_change(&cause, log(rates[TARGET] / rates[BASE]),
				 student_quantile(0.05, INFINITY) *
					 sqrt(counting + spread * spread));
	cause.cost = (rates[TARGET] - rates[BASE]) * cpu[TARGET].work;
	snprintf(cause.peer, sizeof(cause.peer), "%s", peer);
	cause.waiter = find_mover(search, sides, measure, copysign(1, cause.cost));
	vec_push(&search->diff->waiting, cause);
}

/* Whether one side has this many times the other's, and this much more, in its usual window. */
static bool differs(const struct waiting_search *search, const struct sides *sides,
		    enum cause_measure measure, double ratio, double least)
{
	const struct side *cpu = search->diff->pair.sides;

	for (int more = 0; more < SIDES; more++) {
		double high = steady_rate(&sides->of[more], &cpu[more], measure);
		double low = amount_of(sides->of[!more].total, measure) / cpu[!more].work;

		if (high >= ratio * low && high - low >= least &&
		    sides->of[more].total.samples >= 30)
			return true;
	}
	return false;
}

static int read_waits(const struct waiting_search *search, const char *wait, struct sides *sides,
		      struct error *err)
{
	for (int i = 0; i < SIDES; i++) {
		AUTO(narrowed) struct narrowed waits = narrow(search, i, KIND_OFFCPU);

		narrowed_require(&waits, "wait", wait);
		if (side_read(search->source, &waits.query, &sides->of[i], err) < 0)
			return error_code(err->code);
	}
	return 0;
}

static int compare_locks(const struct waiting_search *search, struct error *err)
{
	const struct side *cpu = search->diff->pair.sides;
	double request = cpu[BASE].total.weight / cpu[BASE].work, load[SIDES], delay[SIDES];
	AUTO(sides) struct sides locks = {};
	AUTO(sides) struct sides queued = {};
	int more;

	if (read_waits(search, "lock", &locks, err) < 0)
		return error_code(err->code);
	if (!differs(search, &locks, MEASURE_LOCK_TIME, LOCK_RATIO, LOCK_OF_CPU * request))
		return 0;
	if (read_waits(search, "runqueue", &queued, err) < 0)
		return error_code(err->code);
	more = locks.of[TARGET].total.weight / cpu[TARGET].work >
	       locks.of[BASE].total.weight / cpu[BASE].work;
	for (int i = 0; i < SIDES; i++) {
		load[i] = cpu[i].work / (double)cpu[i].duration;
		delay[i] = queued.of[i].total.weight / cpu[i].work;
	}
	/* Each waiter can lose at most as long as the holders were delayed. */
	if (load[more] <= LIKE_LOAD * load[!more] &&
	    (delay[more] <= LIKE_LOAD * delay[!more] ||
	     LOCK_RATIO * (delay[more] - delay[!more]) <
		     locks.of[more].total.weight / cpu[more].work))
		add_cause(search, &locks, MEASURE_LOCK_TIME, "");
	return 0;
}

/* Peers that share a port count as one, since a deploy may also move them to other addresses. */
struct port {
	char *name, *heaviest; /* of its peers, on the target's side if it has any */
	double calls[SIDES], most;
};

struct ports {
	VEC(struct port) list;
};

static void ports_free(struct ports *ports)
{
	vec_for_each(port, &ports->list) {
		free(port->name);
		free(port->heaviest);
	}
	vec_free(&ports->list);
}
DEFINE_AUTO_VALUE(ports, ports_free);

static struct port *find_port(struct ports *ports, const char *peer)
{
	const char *name = strchr("/@", *peer) ? peer : strrchr(peer, ':') ?: peer;

	vec_for_each(port, &ports->list)
		if (text_equal(port->name, name))
			return port;
	return vec_push(&ports->list, { .name = xstrdup(name) });
}

static int count_calls(const struct waiting_search *search, int side, struct ports *ports,
		       struct error *err)
{
	AUTO(narrowed) struct narrowed calls = narrow(search, side, KIND_REMOTE);
	AUTO(scan) struct scan scan = { .query = &calls.query,
					.window = calls.query.window,
					.detail = SOURCE_TOTALS };

	narrowed_group_by(&calls, "peer");
	if (scan_run(search->source, &scan, err) < 0)
		return error_code(err->code);
	vec_for_each(port, &ports->list)
		port->most = 0;
	vec_for_each(cell, &scan.result.cells) {
		const char *peer = labels_get(&scan.groups.items[cell->group].labels, "peer");
		struct port *port = find_port(ports, peer);
		double count = (double)cell->total.samples;

		port->calls[side] += count / search->diff->pair.sides[side].work;
		if (count >= port->most) {
			free(port->heaviest);
			port->heaviest = xstrdup(peer);
			port->most = count;
		}
	}
	return 0;
}

static int compare_port(const struct waiting_search *search, const struct port *port,
			struct error *err)
{
	AUTO_FREE char *text = xasprintf("{peer=~\".*%s\"}", port->name);
	AUTO(selector) struct selector at_port = {};
	AUTO(sides) struct sides sides = {};

	if (*port->name != ':' || port->name[1 + strspn(port->name + 1, "0123456789")])
		selector_require(&at_port, "peer", port->name);
	else if (selector_parse(&at_port, text, err) < 0)
		return error_code(err->code);
	for (int i = 0; i < SIDES; i++) {
		AUTO(narrowed) struct narrowed calls = narrow(search, i, KIND_REMOTE);

		vec_push(&calls.query.selector.matchers, at_port.matchers.items[0]);
		if (side_read(search->source, &calls.query, &sides.of[i], err) < 0)
			return error_code(err->code);
	}
	if (differs(search, &sides, MEASURE_CALLS, CALLS_RATIO, FEWEST_MORE))
		add_cause(search, &sides, MEASURE_CALLS, port->heaviest);
	return 0;
}

static double growth_of(const struct port *port)
{
	return port->calls[TARGET] - port->calls[BASE];
}

static int most_moved_first(const void *left, const void *right)
{
	return COMPARE(fabs(growth_of(right)), fabs(growth_of(left)));
}

/* Calls that only went to another port, as to a new proxy, are no more calls. */
static bool were_moved(const struct ports *ports, const struct port *port)
{
	double more = growth_of(port);

	if (MIN(port->calls[BASE], port->calls[TARGET]) > 0)
		return false;
	vec_for_each(other, &ports->list)
		if (MIN(other->calls[BASE], other->calls[TARGET]) <= 0 &&
		    -growth_of(other) / more > 1 / CALLS_RATIO &&
		    -growth_of(other) / more < CALLS_RATIO)
			return true;
	return false;
}

int waiting_compare(struct diff *diff, struct source *source, const struct query queries[SIDES],
		    struct error *err)
{
	struct waiting_search search = { diff, source, queries };
	AUTO(ports) struct ports ports = {};

	diff->waiting_functions = profile_new(UNIT_COUNT);
	if (count_calls(&search, BASE, &ports, err) < 0 ||
	    count_calls(&search, TARGET, &ports, err) < 0)
		return error_code(err->code);
	vec_sort(&ports.list, most_moved_first);
	for (size_t i = 0; i < MIN(ports.list.count, MAX_PEERS); i++) {
		const struct port *port = &ports.list.items[i];

		if (fabs(growth_of(port)) >= FEWEST_MORE && !were_moved(&ports, port) &&
		    compare_port(&search, port, err) < 0)
			return error_code(err->code);
	}
	return compare_locks(&search, err);
}
