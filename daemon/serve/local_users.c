#include "serve/local_users.h"

#include <grp.h>
#include <pwd.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/monitor.h"
#include "base/text.h"

#define FULL_GROUP "smolder"

static const char *const reader_groups[] = { "adm", "wheel", "sudo" };

/* getpwuid() and its kin answer in storage that all threads share. */
static struct monitor database = MONITOR_INIT;

struct local_user {
	char number[16];
	char *name; /* NULL if the database does not know the number */
	gid_t *groups;
	int group_count;
};

static void local_user_free(struct local_user *user)
{
	free(user->name);
	free(user->groups);
}
DEFINE_AUTO_VALUE(local_user, local_user_free);

static struct local_user look_up(uid_t uid)
{
	const struct passwd *entry = getpwuid(uid);
	struct local_user user = { .name = entry ? xstrdup(entry->pw_name) : NULL };
	gid_t primary = entry ? entry->pw_gid : 0;

	snprintf(user.number, sizeof(user.number), "%u", uid);
	/* With too little room, getgrouplist() says how much it needs. */
	for (int room = 32; user.name; room = MAX(user.group_count, 2 * room)) {
		user.group_count = room;
		user.groups = xreallocarray(user.groups, room, sizeof(gid_t));
		if (getgrouplist(user.name, primary, user.groups, &user.group_count) >= 0)
			break;
	}
	return user;
}

static bool is_member(const struct local_user *user, const char *group_name)
{
	const struct group *group = getgrnam(group_name);

	for (int i = 0; group && i < user->group_count; i++)
		if (user->groups[i] == group->gr_gid)
			return true;
	return false;
}

static bool is_listed(const struct local_user *user, const text_vec *list)
{
	vec_for_each(item, list) {
		const char *group = text_after(*item, "@");

		if (group ? is_member(user, group) :
			    text_equal(*item, user->number) || text_equal(*item, user->name ?: ""))
			return true;
	}
	return false;
}

static enum user_rights listed_rights(const struct options *options, const struct local_user *user)
{
	if (is_listed(user, &options->allowed_users))
		return RIGHTS_FULL;
	return is_listed(user, &options->allowed_readers) ? RIGHTS_READ : RIGHTS_NONE;
}

enum user_rights local_user_listed_rights(const struct options *options, uid_t uid)
{
	HOLD(&database);
	AUTO(local_user) struct local_user user = look_up(uid);

	return listed_rights(options, &user);
}

static enum user_rights group_rights(const struct local_user *user)
{
	if (is_member(user, FULL_GROUP))
		return RIGHTS_FULL;
	for (size_t i = 0; i < ARRAY_SIZE(reader_groups); i++)
		if (is_member(user, reader_groups[i]))
			return RIGHTS_READ;
	return RIGHTS_NONE;
}

/* These need no database, so they get in even while a directory service hangs. */
static bool runs_the_daemon(uid_t uid)
{
	char number[16];

	snprintf(number, sizeof(number), "%u", uid);
	return uid == 0 || uid == geteuid() || text_equal(number, getenv("SUDO_UID") ?: "");
}

static int refuse(const struct local_user *user, enum user_rights rights, struct error *err)
{
	error_fill(err, -EPERM, "the user '%s' may %s", user->name ?: user->number,
		   rights == RIGHTS_READ ? "read this host's profiles, but not change them" :
					   "not see this host's profiles");
	if (!user->name)
		return error_hint(err,
				  "add `allow-user = %s` to smolderd.conf, and restart smolderd",
				  user->number);
	return error_hint(err, "on the daemon's host, run `%ssudo usermod -aG " FULL_GROUP " %s`",
			  getgrnam(FULL_GROUP) ? "" : "sudo groupadd --system " FULL_GROUP " && ",
			  user->name);
}

static int check_in_database(const struct options *options, uid_t uid, enum user_rights needed,
			     struct error *err)
{
	HOLD(&database);
	AUTO(local_user) struct local_user user = look_up(uid);
	enum user_rights listed = listed_rights(options, &user);
	enum user_rights grouped = group_rights(&user);

	return MAX(listed, grouped) >= needed ? 0 : refuse(&user, MAX(listed, grouped), err);
}

int local_user_check(const struct options *options, uid_t uid, enum user_rights needed,
		     struct error *err)
{
	return runs_the_daemon(uid) ? 0 : check_in_database(options, uid, needed, err);
}

static void warn_of_unknown(const char *key, const text_vec *list)
{
	vec_for_each(item, list) {
		const char *group = text_after(*item, "@");
		bool is_number = !(*item)[strspn(*item, "0123456789")];

		if (group ? !getgrnam(group) : !is_number && !getpwnam(*item))
			log_warning(NULL, "%s names the %s '%s', which does not exist", key,
				    group ? "group" : "user", group ?: *item);
	}
}

void local_users_warn_of_unknown(const struct options *options)
{
	HOLD(&database);

	warn_of_unknown("allow-user", &options->allowed_users);
	warn_of_unknown("allow-reader", &options->allowed_readers);
}
