#include "query/waiting.h"

#include "base/text.h"
#include "languages/layer.h"
#include "languages/spelling.h"
#include "languages/task_rules.h"
#include "languages/waits.h"
#include "query/holders.h"
#include "query/hot_spot.h"
#include "query/scan.h"

/* Two figures are taken to be of one wait if the lesser is this much of the greater. */
#define ALIKE 0.5
/* How far the answer follows a call into the service that answers it. */
#define MAX_HOPS 8

static void wait_totals_free(wait_totals *totals)
{
	vec_for_each(total, totals) {
		free(total->service);
		free(total->peer);
		free(total->peer_service);
	}
	vec_free(totals);
}

static void add_group(wait_totals *totals, struct map *index, const struct kind *kind,
		      const struct labels *labels, struct profile_sum sum)
{
	const char *service = labels_get(labels, "service"), *peer = labels_get(labels, LABEL_PEER);
	const char *peer_service = labels_get(labels, LABEL_PEER_SERVICE);
	enum wait_cause wait =
		kind == KIND_REMOTE ? WAIT_NETWORK : wait_cause_named(labels_get(labels, "wait"));
	bool added;
	struct map_entry *entry =
		map_insert(index, hash_string(service, hash_string(peer, wait)), &added);
	struct wait_total *total;

	if (added) {
		entry->value = totals->count;
		vec_push(totals, { kind, xstrdup(service), wait, xstrdup(peer),
				   .peer_service = xstrdup("") });
	}
	total = &totals->items[entry->value];
	total->time += sum.weight;
	total->calls += sum.samples;
	total->overlapping += *labels_get(labels, LABEL_CALLS) ? sum.weight : 0;
	if (*peer_service && !*total->peer_service) {
		free(total->peer_service);
		total->peer_service = xstrdup(peer_service);
	}
}

static int compare_totals(const void *left, const void *right)
{
	const struct wait_total *a = left, *b = right;

	return COMPARE(b->time, a->time)	      ?:
		       strcmp(a->service, b->service) ?:
							strcmp(a->peer, b->peer);
}

/* Appends a kind's totals, and sorts them. `extent` may be NULL. */
static int add_totals(struct source *source, const struct query *query, const struct kind *kind,
		      wait_totals *totals, struct query_extent *extent, struct error *err)
{
	static char *by_peer[] = { "service", LABEL_PEER, LABEL_PEER_SERVICE, LABEL_CALLS };
	static char *by_cause[] = { "service", "wait" };
	struct query grouped = *query;
	AUTO(scan) struct scan scan = { .query = &grouped, .window = query->window };
	AUTO(map) struct map index = {};
	struct profile_sum all = {};

	grouped.kind = kind;
	grouped.count_events = true;
	grouped.group_by.items = kind == KIND_REMOTE ? by_peer : by_cause;
	grouped.group_by.count = kind == KIND_REMOTE ? ARRAY_SIZE(by_peer) : ARRAY_SIZE(by_cause);
	scan.detail = frame_filter_is_set(&query->filter) ? SOURCE_ITEMIZED : SOURCE_TOTALS;
	if (scan_run(source, &scan, err) < 0)
		return error_code(err->code);
	vec_for_each(cell, &scan.result.cells) {
		struct profile_sum sum = scan_cell_total(&scan, cell);

		if (sum.weight > 0)
			add_group(totals, &index, kind, &scan.groups.items[cell->group].labels,
				  sum);
		all.weight += sum.weight;
		all.samples += sum.samples;
	}
	vec_sort(totals, compare_totals);
	if (extent)
		scan_take_extent(&scan, all, extent);
	return 0;
}

/* For one service or, if that is NULL, for all. */
static double time_of(const wait_totals *totals, const char *service)
{
	double time = 0;

	vec_for_each(total, totals)
		time += !service || text_equal(total->service, service) ? total->time : 0;
	return time;
}

static int sum_kind(struct source *source, const struct query *query, const struct kind *kind,
		    const char *service, double *ret, struct error *err)
{
	wait_totals totals = {};
	int result = add_totals(source, query, kind, &totals, NULL, err);

	*ret = time_of(&totals, service);
	wait_totals_free(&totals);
	return result;
}

static bool holds_up_request(const struct kind *kind, const struct profile *stacks, uint32_t leaf)
{
	return kind == KIND_AWAIT ? read_task_stack(stacks, leaf).is_serving :
				    is_serving(stacks, leaf);
}

static void add_at_work(const struct scan *scan, const struct source_cell *cell,
			struct wait_total *total)
{
	bool is_filtered = frame_filter_is_set(&scan->query->filter);

	vec_for_each(entry, &cell->entries)
		if ((!is_filtered || scan->marks.kept[entry->node]) &&
		    holds_up_request(total->kind, scan->result.stacks, entry->node))
			total->at_work += entry->weight;
}

/* Sets `at_work` in a kind's waits for timers. */
static int weigh_timers(struct source *source, const struct query *query, const struct kind *kind,
			wait_totals *causes, struct error *err)
{
	static char *by_service[] = { "service" };
	struct query timers = { .kind = kind,
				.window = query->window,
				.filter = query->filter,
				.group_by = { by_service, .count = 1 },
				.budget = query->budget };
	AUTO(scan) struct scan scan = { .query = &timers,
					.window = query->window,
					.detail = SOURCE_ITEMIZED };
	int result;

	vec_for_each(matcher, &query->selector.matchers)
		vec_push(&timers.selector.matchers, *matcher);
	vec_push(&timers.selector.matchers,
		 { "wait", .value = (char *)wait_cause_name(WAIT_SLEEP) });
	result = scan_run(source, &scan, err);
	vec_free(&timers.selector.matchers);
	if (result < 0)
		return result;
	vec_for_each(cell, &scan.result.cells) {
		const char *service = labels_get(&scan.groups.items[cell->group].labels, "service");

		vec_for_each(total, causes)
			if (total->kind == kind && total->wait == WAIT_SLEEP &&
			    text_equal(total->service, service))
				add_at_work(&scan, cell, total);
	}
	return 0;
}

/* How much a total counts in the choice of the answer. A call to a peer says more than any cause,
 * and accounts for as much of the wait for the network. A wait for another thread only follows from
 * that thread's, and a timer or a child is most often waited for on purpose. A timer that holds
 * up a request counts in full, and the timer of a task in the background for nothing. */
static double merit(const struct wait_total *total, const wait_totals *peers)
{
	if (total->kind == KIND_REMOTE)
		return total->time / ALIKE;
	switch (total->wait) {
	case WAIT_IDLE:
		return 0;
	case WAIT_NETWORK:
		return total->time - time_of(peers, total->service);
	case WAIT_RESULT:
		return total->time / 2;
	case WAIT_SLEEP:
		if (total->at_work > 0 || total->kind == KIND_AWAIT)
			return total->at_work;
		return total->time / 4;
	case WAIT_CHILD:
	case WAIT_PIPE:
		return total->time / 4;
	default:
		return total->time;
	}
}

/* A client may wait only because the service that it calls waits for a peer of its own. */
static const struct wait_total *follow_call(const wait_totals *peers, const struct wait_total *call)
{
	vec_for_each(next, peers)
		if (text_equal(next->service, call->peer_service) &&
		    !text_equal(next->service, call->service) && next->time >= ALIKE * call->time)
			return next;
	return call;
}

/* A growing crowd says more than the cause that it is a part of, but less than a peer for which
 * it may be waiting. */
static const struct crowd *find_leak(const struct query_waiting *answer,
				     const struct wait_total *rival)
{
	double least = rival ? merit(rival, &answer->peers) : 0;
	const struct crowd *leak = NULL;

	if (rival && rival->kind == KIND_AWAIT)
		least *= ALIKE;
	vec_for_each(crowd, &answer->crowds)
		if (crowd->growing_for && crowd->time > (leak ? leak->time : least))
			leak = crowd;
	return leak;
}

static void choose_main(struct query_waiting *answer)
{
	struct wait_total *best = answer->peers.count ? answer->peers.items : NULL;
	const struct crowd *leak;

	vec_for_each(total, &answer->causes)
		if (merit(total, &answer->peers) > (best ? merit(best, &answer->peers) : 0))
			best = total;
	answer->crowd = leak = find_leak(answer, best);
	if (leak)
		best = vec_push(&answer->causes,
				{ KIND_AWAIT, xstrdup(leak->service), leak->wait, xstrdup(""),
				  xstrdup(""), leak->time,
				  .with_idle = leak->was_idle && leak->wait != WAIT_IDLE });
	if (best && best->at_work > 0)
		best->time = best->at_work;
	answer->main = best;
	for (int hops = 0; best && best->kind == KIND_REMOTE && hops < MAX_HOPS; hops++)
		answer->main = follow_call(&answer->peers, answer->main);
	answer->stacks = answer->main;
}

void wait_total_format_selector(const struct wait_total *total, const struct query *query,
				struct buf *out)
{
	bool by_peer = total->kind == KIND_REMOTE;
	const char *name = by_peer ? LABEL_PEER : "wait";
	const char *value = by_peer ? total->peer : wait_cause_name(total->wait);
	AUTO(buf) struct buf values = {};
	struct selector borrowed = {};

	buf_printf(&values, "%s%s", total->with_idle ? "idle|" : "", value);
	vec_for_each(matcher, &query->selector.matchers)
		if (!text_equal(matcher->name, "service") && !text_equal(matcher->name, name))
			vec_push(&borrowed.matchers, *matcher);
	vec_push(&borrowed.matchers, { "service", .value = total->service });
	vec_push(&borrowed.matchers,
		 { (char *)name, (char *)buf_text(&values),
		   .relation = total->with_idle ? MATCH_PATTERN : MATCH_EQUAL });
	selector_format(&borrowed, out);
	vec_free(&borrowed.matchers);
}

/* Makes the query of a total's stacks. Of `ret`, only the selector is its own. */
static int narrow(const struct query *query, const struct wait_total *total, struct query *ret,
		  struct error *err)
{
	AUTO(buf) struct buf text = {};

	*ret = (struct query){ .kind = total->kind,
			       .window = query->window,
			       .hide_idle = query->hide_idle,
			       .filter = query->filter,
			       .lines = true,
			       .budget = query->budget };
	ret->filter.own_code = ret->filter.hide_interpreter = false;
	wait_total_format_selector(total, query, &text);
	return selector_parse(&ret->selector, buf_text(&text), err);
}

static void wait_place_free(struct wait_place *place)
{
	free(place->function);
	free(place->text);
}
DEFINE_AUTO_VALUE(wait_place, wait_place_free);

static bool is_mostly_connecting(const struct profile *profile)
{
	double connecting = 0;

	for (uint32_t i = 1; i < profile->nodes.count; i++)
		if (text_equal(profile_node_frame(profile, i)->name, FRAME_CONNECT))
			connecting += profile->nodes.items[i].weight;
	return connecting > profile_total(profile).weight / 2;
}

static void drop_background(const struct kind *kind, struct profile *stacks)
{
	for (uint32_t i = 1; i < stacks->nodes.count; i++)
		if (stacks->nodes.items[i].weight > 0 && !holds_up_request(kind, stacks, i))
			stacks->nodes.items[i].weight = 0;
}

/* Of the heaviest stack that has this function. */
static const char *find_object(const struct profile *stacks, const char *function)
{
	AUTO_FREE uint32_t *answerers = profile_answerers(stacks, NULL);
	uint32_t heaviest = PROFILE_ROOT;
	double weight = 0;

	for (uint32_t i = 1; i < stacks->nodes.count; i++) {
		if (stacks->nodes.items[i].weight > weight &&
		    text_equal(profile_node_frame(stacks, answerers[i])->name, function)) {
			heaviest = i;
			weight = stacks->nodes.items[i].weight;
		}
	}
	return read_task_stack(stacks, heaviest).object;
}

/* If `function` is not NULL, it looks only at the stacks that have it. */
static int find_place(struct source *source, const struct query *query,
		      const struct wait_total *total, const char *function, struct wait_place *ret,
		      struct error *err)
{
	AUTO(query_profile) struct query_profile stacks = {};
	struct query narrowed;
	int result = narrow(query, total, &narrowed, err);
	const struct frame *frame;
	struct hot_spot spot;

	narrowed.count_events = total->kind->event != NULL;
	narrowed.filter.function = function;
	result = result ?: query_profile(source, &narrowed, false, &stacks, err);
	selector_free(&narrowed.selector);
	if (result == 0 && total->at_work > 0)
		drop_background(total->kind, stacks.profile);
	if (result != 0 || !stacks.profile || !hot_spot_find(stacks.profile, NULL, &spot))
		return result;
	frame = &stacks.profile->frames.items[spot.frame];
	ret->connecting = is_mostly_connecting(stacks.profile);
	if (frame->name[0] == '[' || spot.shape == SHAPE_FLAT)
		return 0;
	ret->function = xstrdup(frame->name);
	ret->text = xstrdup(spot.place);
	if (total->kind == KIND_AWAIT)
		ret->object = find_object(stacks.profile, frame->name);
	ret->is_own = frame_layer(frame) == LAYER_OWN;
	ret->time = spot.self.weight;
	ret->calls = narrowed.count_events ? spot.self.samples : 0;
	return 0;
}

static bool may_await(const struct wait_total *waiter, const struct wait_total *call)
{
	return waiter->wait == WAIT_RESULT ||
	       waiter->wait == (call->kind == KIND_REMOTE ? WAIT_NETWORK : WAIT_CHILD);
}

/* Some clients send from a loop of their own, and some libraries read a child's output in a thread.
 * The code that asked is then the one that is parked or blocked for about as long. */
static int find_asker(struct source *source, const struct query *query,
		      struct query_waiting *answer, struct error *err)
{
	const struct wait_total *call = answer->main;

	vec_for_each(total, &answer->causes) {
		AUTO(wait_place) struct wait_place asker = {};

		if (!text_equal(total->service, call->service) ||
		    total->time < ALIKE * call->time || !may_await(total, call))
			continue;
		if (find_place(source, query, total, NULL, &asker, err) < 0)
			return error_code(err->code);
		if (!asker.is_own || asker.time < ALIKE * call->time ||
		    call->time < ALIKE * asker.time)
			continue;
		asker.connecting = answer->place.connecting;
		wait_place_free(&answer->place);
		answer->place = asker;
		answer->stacks = total;
		asker = (struct wait_place){};
		break;
	}
	return 0;
}

static int find_holder(struct source *source, const struct query *query,
		       struct query_waiting *answer, struct error *err)
{
	AUTO(query_holders) struct query_holders holders = {};
	AUTO(buf) struct buf place = {};
	struct query waiters;
	int result = narrow(query, answer->main, &waiters, err);

	/* The filters are of the waiters' stacks. */
	waiters.filter = (struct frame_filter){ .rules = query->filter.rules };
	result = result ?: query_holders(source, &waiters, &holders, err);
	waiters.filter = (struct frame_filter){};
	query_free(&waiters);
	vec_for_each(holder, &holders.list) {
		if (!text_equal(holder->waiter, answer->place.function ?: holder->waiter))
			continue;
		answer->holder = xstrdup(frame_place(holder->frame, holder->frame->at, &place));
		break;
	}
	return result;
}

/* The tasks that are parked at the answer's place. */
static const struct crowd *find_crowd(const struct query_waiting *answer)
{
	vec_for_each(crowd, &answer->crowds)
		if (crowd->wait == answer->main->wait &&
		    text_equal(crowd->service, answer->main->service) &&
		    text_equal(crowd->function, answer->place.function ?: ""))
			return crowd;
	return NULL;
}

int query_waiting(struct source *source, const struct query *query, struct query_waiting *ret,
		  struct error *err)
{
	struct query unfiltered = *query;

	unfiltered.filter = (struct frame_filter){};
	if (add_totals(source, query, KIND_REMOTE, &ret->peers, &ret->extent, err) < 0 ||
	    add_totals(source, query, KIND_OFFCPU, &ret->causes, NULL, err) < 0 ||
	    add_totals(source, query, KIND_AWAIT, &ret->causes, NULL, err) < 0 ||
	    weigh_timers(source, query, KIND_OFFCPU, &ret->causes, err) < 0 ||
	    weigh_timers(source, query, KIND_AWAIT, &ret->causes, err) < 0 ||
	    query_crowds(source, query, &ret->crowds, err) < 0 ||
	    sum_kind(source, &unfiltered, KIND_REQUESTS, NULL, &ret->requests, err) < 0)
		return error_code(err->code);
	choose_main(ret);
	if (!ret->main)
		return 0;
	if (sum_kind(source, query, KIND_CPU, ret->main->service, &ret->cpu, err) < 0 ||
	    sum_kind(source, &unfiltered, KIND_REQUESTS, ret->main->service, &ret->served, err) <
		    0 ||
	    find_place(source, query, ret->main, ret->crowd ? ret->crowd->function : NULL,
		       &ret->place, err) < 0)
		return error_code(err->code);
	if (ret->main->kind == KIND_AWAIT && !ret->crowd)
		ret->crowd = find_crowd(ret);
	if ((ret->main->kind == KIND_REMOTE || ret->main->wait == WAIT_PIPE) && !ret->place.is_own)
		return find_asker(source, query, ret, err);
	if (ret->main->kind == KIND_OFFCPU && ret->main->wait == WAIT_LOCK)
		return find_holder(source, query, ret, err);
	return 0;
}

void query_waiting_free(struct query_waiting *answer)
{
	query_extent_free(&answer->extent);
	wait_totals_free(&answer->peers);
	wait_totals_free(&answer->causes);
	crowds_free(&answer->crowds);
	wait_place_free(&answer->place);
	free(answer->holder);
}
