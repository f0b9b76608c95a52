#include "targets/release.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "base/vec.h"
#include "targets/program_code.h"

#define MAX_ANNOUNCEMENTS 32   /* for each service */
#define MAX_ANNOUNCED	  4096 /* services */
#define MAX_EMPTY_GROUPS  256
#define WRAPPER_PATIENCE  MINUTE /* what a wrapper starts later than this is not what it wraps */

struct announced_version {
	char *version;
	int64_t since;
};

typedef VEC(struct announced_version) announcement_vec;

struct release_group {
	char *service;
	VEC(struct release_member *) members;
	bool changed;

	char *program; /* the main one; NULL before the first election */
	bool wrapped;  /* that is a wrapper, for want of anything better */
	pid_t main_pid;
	int64_t main_seen; /* when a main process last was alive, on the boot clock */
	char *release;	   /* the last that a main process had */
};

struct releases {
	struct map groups;
	struct map announcements; /* from a service's hash to an announcement_vec */
};

struct releases *releases_new(void)
{
	return xcalloc(1, sizeof(struct releases));
}

static void group_free(struct release_group *group)
{
	free(group->service);
	free(group->program);
	free(group->release);
	vec_free(&group->members);
	free(group);
}

void releases_free(struct releases *releases)
{
	if (!releases)
		return;
	map_for_each(entry, &releases->groups)
		group_free(entry->pointer);
	map_for_each(entry, &releases->announcements) {
		announcement_vec *list = entry->pointer;

		vec_for_each(announcement, list)
			free(announcement->version);
		vec_free(list);
		free(list);
	}
	map_free(&releases->groups);
	map_free(&releases->announcements);
	free(releases);
}

static int earliest_first(const void *left, const void *right)
{
	return COMPARE(((const struct announced_version *)left)->since,
		       ((const struct announced_version *)right)->since);
}

void releases_announce(struct releases *releases, const char *service, const char *version,
		       int64_t since)
{
	uint64_t key = hash_string(service, 0);
	announcement_vec *list = map_pointer(&releases->announcements, key);

	if (!list && releases->announcements.count >= MAX_ANNOUNCED)
		return;
	if (!list)
		list = map_insert(&releases->announcements, key, NULL)->pointer =
			xcalloc(1, sizeof(*list));
	vec_push(list, { xstrdup(version), since });
	vec_sort(list, earliest_first);
	if (list->count > MAX_ANNOUNCEMENTS) {
		free(list->items[0].version);
		vec_remove(list, 0);
	}
}

static const char *announced(const struct releases *releases, const struct release_member *member)
{
	const announcement_vec *list =
		map_pointer(&releases->announcements, hash_string(member->group->service, 0));
	int64_t started = (member->reloaded ?: member->start_time) + clock_wall() -
			  clock_read(CLOCK_BOOTTIME);

	for (size_t i = list ? list->count : 0; i-- > 0;)
		if (list->items[i].since <= started)
			return list->items[i].version;
	return NULL;
}

void releases_leave(struct release_member *member)
{
	struct release_group *group = MOVE(member->group);

	free(MOVE(member->release));
	free(MOVE(member->derived));
	member->main = false;
	for (size_t i = group ? group->members.count : 0; i-- > 0;)
		if (group->members.items[i] == member) {
			group->members.items[i] = vec_pop(&group->members);
			return;
		}
}

void releases_reload(struct release_member *member, uint64_t code)
{
	if (member->code)
		member->reloaded = clock_read(CLOCK_BOOTTIME);
	member->code = code;
	member->code_unread = false;
	free(MOVE(member->release));
}

bool releases_join(struct releases *releases, struct release_member *member, const char *service,
		   uint64_t place)
{
	bool added;
	struct map_entry *entry =
		map_insert(&releases->groups, hash_string(service, place), &added);
	struct release_group *group = added ? xcalloc(1, sizeof(*group)) : entry->pointer;

	if (added)
		group->service = xstrdup(service);
	entry->pointer = group;
	if (member->group != group) {
		releases_leave(member);
		member->group = group;
		group->changed = true;
		vec_push(&group->members, member);
	}
	return added;
}

bool release_member_lives(const struct release_member *member)
{
	return !member->superseded && member->pid > 0 &&
	       (kill(member->pid, 0) == 0 || errno != ESRCH);
}

/* Programs that start or supervise a service, or that a start-up script runs, but are not it. */
static bool is_wrapper_name(const char *program)
{
	return text_after(program, "s6-") ||
	       text_lists(
		       "sh bash dash ash zsh busybox env sleep timeout flock nice su sudo runuser "
		       "setpriv unshare gosu tini tini-static dumb-init docker-init catatonit "
		       "pause conmon runc crun runsv runsvdir systemd systemd-executor "
		       "cp mv rm ln mkdir chmod chown install touch cat tee head tail cut tr sort "
		       "ls id date dirname basename readlink find xargs grep sed awk gawk mawk "
		       "tar gzip unzip envsubst curl wget",
		       ' ', program);
}

static bool is_wrapper(const struct release_member *member)
{
	return member->launcher || is_wrapper_name(member->program);
}

/* Returns whether a main process is alive. */
static bool mark_main(struct release_group *group)
{
	bool alive = false;

	vec_for_each(slot, &group->members) {
		struct release_member *member = *slot;

		if (!group->program || !text_equal(member->program, group->program) ||
		    (member->launcher && !group->wrapped))
			continue;
		member->main = true;
		alive = alive || release_member_lives(member);
	}
	if (alive)
		group->main_seen = clock_read(CLOCK_BOOTTIME);
	return alive;
}

/* A helper that outlives the main process does not succeed it. */
static bool may_succeed(const struct release_group *group, const struct release_member *member)
{
	return !group->program || group->wrapped || member->pid == group->main_pid ||
	       member->start_time > group->main_seen;
}

static const struct release_member *oldest_candidate(const struct release_group *group, bool living)
{
	const struct release_member *oldest[2] = {}; /* by whether it is a wrapper */

	vec_for_each(slot, &group->members) {
		const struct release_member *member = *slot;
		const struct release_member **best = &oldest[is_wrapper(member)];

		if ((!*best || member->start_time < (*best)->start_time) &&
		    may_succeed(group, member) && (!living || release_member_lives(member)))
			*best = member;
	}
	if (oldest[false] && (!oldest[true] || oldest[false]->start_time <
						       oldest[true]->start_time + WRAPPER_PATIENCE))
		return oldest[false];
	return oldest[true];
}

static void elect(struct release_group *group)
{
	const struct release_member *winner;

	group->changed = false;
	if (mark_main(group) && !group->wrapped)
		return;
	winner = oldest_candidate(group, true) ?: oldest_candidate(group, false);
	if (!winner || (group->program && !group->wrapped && is_wrapper(winner)))
		return;
	free(group->program);
	group->program = xstrdup(winner->program);
	group->wrapped = is_wrapper(winner);
	group->main_pid = winner->pid;
	group->main_seen = clock_read(CLOCK_BOOTTIME);
	vec_for_each(slot, &group->members)
		(*slot)->main &= !is_wrapper(*slot);
	mark_main(group);
}

static bool has_other_code(const struct release_group *group)
{
	vec_for_each(slot, &group->members)
		if ((*slot)->main && ((*slot)->code || (*slot)->code_unread))
			return true;
	return false;
}

/* What its image or its files say that it is; NULL if they are not read yet, or are not the
 * service's. */
static const char *derived_release(struct release_member *member)
{
	const char *of_image = member->image ? member->image->release : NULL;
	char content[RELEASE_ID_LENGTH + 1];

	if (!*member->build || member->code_unread || member->launcher ||
	    (is_wrapper(member) && !member->names_service) ||
	    (!member->code && is_interpreter(member->program) &&
	     (interpreter_reloads(member->program) || has_other_code(member->group))))
		return NULL;
	if (of_image && !member->image->can_move)
		return of_image;
	snprintf(content, sizeof(content), "%0*" PRIx64, RELEASE_ID_LENGTH,
		 hash_string(member->build, member->code) >> (64 - 4 * RELEASE_ID_LENGTH));
	free(member->derived);
	member->derived = xasprintf("%s%s%s", of_image ?: "", of_image ? "@" : "",
				    member->code ? content : member->build);
	return member->derived;
}

static const char *own_release(const struct releases *releases, struct release_member *member)
{
	if (member->release || member->declared)
		return member->release ?: member->declared;
	/* Its build id might make a release that the service never had. */
	if (member->maybe_declared)
		return member->group->release;
	return announced(releases, member) ?: derived_release(member);
}

/* The main process that most likely started a helper: the last to start before it. */
static const char *helper_release(const struct releases *releases,
				  const struct release_member *helper)
{
	struct release_member *best = NULL;

	vec_for_each(slot, &helper->group->members) {
		struct release_member *member = *slot;

		if (member->main && own_release(releases, member) &&
		    (!best || (member->start_time <= helper->start_time &&
			       (member->start_time > best->start_time ||
				best->start_time > helper->start_time))))
			best = member;
	}
	return best ? own_release(releases, best) : helper->group->release;
}

/* The shell that is about to start the next deploy is no part of the last one. */
static bool is_between_releases(const struct release_member *member)
{
	if (!is_wrapper(member) || member->declared || member->main ||
	    member->start_time <= member->group->main_seen)
		return false;
	vec_for_each(slot, &member->group->members)
		if ((*slot)->main && release_member_lives(*slot))
			return false;
	return true;
}

const char *releases_find(struct releases *releases, struct release_member *member)
{
	struct release_group *group = member->group;
	const char *release;

	if (member->release)
		return member->release;
	if (group->changed)
		elect(group);
	if (is_between_releases(member))
		return "";
	release = member->main || member->declared ? own_release(releases, member) :
						     helper_release(releases, member);
	if (!release && member->main && !member->code_unread && is_interpreter(member->program))
		release = helper_release(releases, member);
	if (!release)
		return "";
	member->release = xstrdup(release);
	if (member->main) {
		free(group->release);
		group->release = xstrdup(member->release);
	}
	return member->release;
}

static bool drop_if_empty(struct map_entry *entry, void *context)
{
	struct release_group *group = entry->pointer;
	size_t *spared = context;

	if (group->members.count > 0) {
		mark_main(group);
		return false;
	}
	if (++*spared <= MAX_EMPTY_GROUPS)
		return false;
	group_free(group);
	return true;
}

void releases_end_bucket(struct releases *releases)
{
	size_t spared = 0;

	map_remove_if(&releases->groups, drop_if_empty, &spared);
}
