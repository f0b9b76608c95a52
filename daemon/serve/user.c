#include "serve/user.h"

#include <grp.h>
#include <libgen.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/units.h"

static char *folder_of(const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);

	return xstrdup(dirname(copy));
}

static struct user known_user(const struct passwd *entry)
{
	struct user user = { .uid = entry->pw_uid, .gid = entry->pw_gid, .known = true };

	snprintf(user.name, sizeof(user.name), "%s", entry->pw_name);
	return user;
}

/* Containers often run under a number that has no name. */
static struct user numbered_user(uid_t uid, gid_t gid)
{
	const struct passwd *entry = getpwuid(uid);
	struct user user = { .uid = uid, .gid = gid };

	snprintf(user.name, sizeof(user.name), "%u", uid);
	return entry ? known_user(entry) : user;
}

static int named_user(const char *name, struct user *ret, struct error *err)
{
	const struct passwd *entry = getpwnam(name);
	int64_t number;

	if (entry) {
		*ret = known_user(entry);
	} else if (parse_integer(name, 0, UINT32_MAX - 1, &number, err) == 0) {
		*ret = numbered_user((uid_t)number, (gid_t)number);
	} else {
		error_fill(err, -EINVAL, "bad --user: there is no user '%.80s'", name);
		return error_hint(err, "make one with useradd --system, or name another");
	}
	if (geteuid() == 0 || ret->uid == geteuid())
		return 0;
	error_fill(err, -EPERM, "only root can run the server as '%s'", ret->name);
	return error_hint(err, "leave out --user, or start smolderd as root");
}

int user_choose(const char *name, const char *db, struct user *ret, struct error *err)
{
	AUTO_FREE char *folder = folder_of(db);
	struct stat st;

	if (name)
		return named_user(name, ret, err);
	if (geteuid() == 0 && stat(folder, &st) == 0)
		*ret = numbered_user(st.st_uid, st.st_gid);
	else
		*ret = numbered_user(geteuid(), getegid());
	return 0;
}

int user_make_folder(const struct user *user, const char *db, struct error *err)
{
	AUTO_FREE char *folder = folder_of(db);

	if (access(folder, F_OK) == 0)
		return 0;
	if (mkdir(folder, 0750) == 0 &&
	    (geteuid() != 0 || lchown(folder, user->uid, user->gid) == 0))
		return 0;
	(void)error_errno(err, "cannot make the folder of the store %s", db);
	return error_hint(err, "make %s, or choose another place with --db", folder);
}

static int change_user(const struct user *user)
{
	if (user->known ? initgroups(user->name, user->gid) : setgroups(0, NULL))
		return -1;
	if (setresgid(user->gid, user->gid, user->gid) < 0)
		return -1;
	return setresuid(user->uid, user->uid, user->uid);
}

static int drop_capabilities(void)
{
	cap_t none = cap_init();
	int r = none ? cap_set_proc(none) : -1;

	cap_free(none);
	return r;
}

int user_assume(const struct user *user, struct error *err)
{
	/* This fails without CAP_SETPCAP, which does no harm: no_new_privs alone keeps exec from
	 * granting anything. */
	for (cap_value_t cap = 0; cap < cap_max_bits(); cap++)
		cap_drop_bound(cap);
	if (user->uid != geteuid() && change_user(user) < 0)
		return error_errno(err, "cannot become the user '%s'", user->name);
	if (drop_capabilities() < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return error_errno(err, "cannot give up the server's capabilities");
	return 0;
}

int user_check_store(const struct user *user, const char *db, struct error *err)
{
	AUTO_FREE char *folder = folder_of(db);
	const char *culprit = NULL;

	if (access(folder, W_OK | X_OK) < 0)
		culprit = folder;
	else if (access(db, R_OK | W_OK) < 0 && errno != ENOENT)
		culprit = db;
	if (!culprit)
		return 0;
	(void)error_errno(err, "the user '%s' cannot write the store %s", user->name, db);
	return error_hint(err, "let that user reach and write %s, or choose another --db or --user",
			  culprit);
}
