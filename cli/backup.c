#include "client.h"
#include "progress.h"
#include "show.h"

/* Opens the store of --db, or else the one that the daemon says it uses. */
static int open_store(const struct invocation *invocation, struct client *client, struct error *err)
{
	AUTO(call) struct call call = call_new(API_GET, "/api/v1/status");
	const char *path;

	if (flag_value(invocation, "db"))
		return client_open(invocation, STORE_READ, client, err);
	if (send_once(invocation, &call, err) < 0 || call_parse(&call, err) < 0)
		return error_code(err->code);
	path = text_of(json_object_get(call.json, "store"), "path");
	if (client_open_store(path, STORE_READ, client, err) < 0)
		return error_hint(
			err, "run this on the daemon's host, as a user who can read its store");
	return 0;
}

int command_backup(const struct invocation *invocation, struct error *err)
{
	AUTO(client) struct client client = {};
	AUTO(progress) struct progress *progress = progress_begin(0, "Copying the store");
	const char *path = invocation->arguments.items[0];
	struct store_status status;

	if (open_store(invocation, &client, err) < 0 ||
	    store_backup(client.local.store, path, err) < 0)
		return error_code(err->code);
	progress_end(MOVE(progress));
	store_get_status(client.local.store, &status);
	print_line(STYLE_PLAIN, "Copied %s to %s.", status.path, path);
	return EXIT_DONE;
}
