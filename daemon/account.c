#include "account.h"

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

static struct account known_account(const struct passwd *entry)
{
	struct account account = { .uid = entry->pw_uid, .gid = entry->pw_gid, .known = true };

	snprintf(account.name, sizeof(account.name), "%s", entry->pw_name);
	return account;
}

/* Containers often run under a number that has no name. */
static struct account numbered_account(uid_t uid, gid_t gid)
{
	const struct passwd *entry = getpwuid(uid);
	struct account account = { .uid = uid, .gid = gid };

	snprintf(account.name, sizeof(account.name), "%u", uid);
	return entry ? known_account(entry) : account;
}

static int named_account(const char *user, struct account *ret, struct error *err)
{
	const struct passwd *entry = getpwnam(user);
	int64_t number;

	if (entry) {
		*ret = known_account(entry);
	} else if (parse_integer(user, 0, UINT32_MAX - 1, &number, err) == 0) {
		*ret = numbered_account((uid_t)number, (gid_t)number);
	} else {
		error_fill(err, -EINVAL, "bad --user: there is no user '%.80s'", user);
		return error_hint(err, "make one with useradd --system, or name another");
	}
	if (geteuid() == 0 || ret->uid == geteuid())
		return 0;
	error_fill(err, -EPERM, "only root can run the server as '%s'", ret->name);
	return error_hint(err, "leave out --user, or start smolderd as root");
}

int account_choose(const char *user, const char *db, struct account *ret, struct error *err)
{
	AUTO_FREE char *folder = folder_of(db);
	struct stat st;

	if (user)
		return named_account(user, ret, err);
	if (geteuid() == 0 && stat(folder, &st) == 0)
		*ret = numbered_account(st.st_uid, st.st_gid);
	else
		*ret = numbered_account(geteuid(), getegid());
	return 0;
}

int account_make_folder(const struct account *account, const char *db, struct error *err)
{
	AUTO_FREE char *folder = folder_of(db);

	if (access(folder, F_OK) == 0)
		return 0;
	if (mkdir(folder, 0750) == 0 &&
	    (geteuid() != 0 || lchown(folder, account->uid, account->gid) == 0))
		return 0;
	(void)error_errno(err, "cannot make the folder of the store %s", db);
	return error_hint(err, "make %s, or choose another place with --db", folder);
}

static int change_user(const struct account *account)
{
	if (account->known ? initgroups(account->name, account->gid) : setgroups(0, NULL))
		return -1;
	if (setresgid(account->gid, account->gid, account->gid) < 0)
		return -1;
	return setresuid(account->uid, account->uid, account->uid);
}

static int drop_capabilities(void)
{
	cap_t none = cap_init();
	int r = none ? cap_set_proc(none) : -1;

	cap_free(none);
	return r;
}

int account_assume(const struct account *account, struct error *err)
{
	/* This fails without CAP_SETPCAP, which does no harm: no_new_privs alone keeps exec from
	 * granting anything. */
	for (cap_value_t cap = 0; cap < cap_max_bits(); cap++)
		cap_drop_bound(cap);
	if (account->uid != geteuid() && change_user(account) < 0)
		return error_errno(err, "cannot become the user '%s'", account->name);
	if (drop_capabilities() < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return error_errno(err, "cannot give up the server's capabilities");
	return 0;
}

int account_check_store(const struct account *account, const char *db, struct error *err)
{
	AUTO_FREE char *folder = folder_of(db);
	const char *culprit = NULL;

	if (access(folder, W_OK | X_OK) < 0)
		culprit = folder;
	else if (access(db, R_OK | W_OK) < 0 && errno != ENOENT)
		culprit = db;
	if (!culprit)
		return 0;
	(void)error_errno(err, "the user '%s' cannot write the store %s", account->name, db);
	return error_hint(err, "let that user reach and write %s, or choose another --db or --user",
			  culprit);
}
