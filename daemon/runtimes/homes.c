#include "runtimes/homes.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

#define MAX_REMEMBERED 1024 /* files */

static uint32_t shared_start(const char *path, const char *folder)
{
	uint32_t length = 0;

	for (uint32_t i = 0; folder && folder[i] && path[i] == folder[i]; i++)
		length = path[i] == '/' ? i + 1 : length;
	return length > 1 ? length : 0;
}

static bool is_taken(struct script_homes *homes, const char *path, uint32_t root)
{
	uint64_t rest = hash_string(path + root, 0), whole = hash_string(path, 0);
	const struct map_entry *known = map_find(&homes->by_rest, rest);

	if (!known && homes->by_rest.count < MAX_REMEMBERED)
		map_insert(&homes->by_rest, rest, NULL)->value = whole;
	return known && known->value != whole;
}

/* The instances of a systemd template, such as shop@1 and shop@2, are one program. */
void script_homes_set_service(struct script_homes *homes, const char *service)
{
	free(homes->service);
	homes->service = service ? xstrndup(service, strcspn(service, "@")) : NULL;
}

/* With a home in app/bin, both app/bin/util.js and app/util.js come out as util.js. The one that is
 * seen second then keeps another folder. */
void script_homes_place(struct script_homes *homes, struct frame *frame)
{
	const char *path = frame->file;
	uint32_t root =
		MAX(shared_start(path, homes->folders[0]), shared_start(path, homes->folders[1]));

	frame->root = path_guess_root(path);
	if (!root || root < frame->root)
		return;
	while (root > 1 && is_taken(homes, path, root))
		root = (uint32_t)((const char *)memrchr(path, '/', root - 1) + 1 - path);
	frame->root = root;
	frame->module = homes->service;
}

void script_homes_free(struct script_homes *homes)
{
	free(homes->folders[0]);
	free(homes->folders[1]);
	free(homes->service);
	map_free(&homes->by_rest);
}
