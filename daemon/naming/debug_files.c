#include "naming/debug_files.h"

#include <zlib.h>

#include "base/text.h"
#include "targets/locate.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"
#define MAX_CRC_BYTES	 GIB(1)

/* What a worker says of a file that may be the one. */
struct debug_file_facts {
	struct build_id id;
	uint32_t crc; /* only if it was asked for */
	struct debug_links links;
};

struct debug_place {
	char *path;
	bool is_configured; /* in a folder that the daemon's settings name, and not the program */
};

/* One search for one file, which is known by its build id, or failing that by its CRC. */
struct debug_hunt {
	const struct symbols *symbols;
	const char *program; /* its path */
	struct process_ids user;
	uint64_t owner;

	struct build_id id;
	uint32_t crc;
	bool takes_any; /* the worker will check it */
	VEC(struct debug_place) places;

	struct debug_file_facts facts; /* of the one that is found */
	struct file_stamp stamp;
};

static int examine_file(struct cursor request, int files[WORKER_FILES], struct buf *reply,
			UNUSED struct error *err)
{
	struct debug_file_facts facts = { file_build_id(files[0]), .crc = 0 };
	AUTO_FREE Bytef *piece = xmalloc(KIB(64));
	bool wants_crc = cursor_u8(&request);
	ssize_t got;

	file_debug_links(files[0], &facts.links);
	for (off_t at = 0; wants_crc && at < (off_t)MAX_CRC_BYTES &&
			   (got = pread(files[0], piece, KIB(64), at)) > 0;
	     at += got)
		facts.crc = crc32(facts.crc, piece, got);
	buf_add(reply, &facts, sizeof(facts));
	return 0;
}

static bool is_the_one(struct debug_hunt *hunt, int fd)
{
	uint8_t wants_crc = !*hunt->id.hex;
	struct work_order order = { examine_file,
				    cursor_over(&wants_crc, 1),
				    { fd, -1, -1 },
				    sizeof(hunt->facts),
				    .owner = hunt->stamp.owner };
	AUTO(buf) struct buf reply = {};
	struct error ignored;

	if (workers_run(hunt->symbols->workers, &order, &reply, &ignored) < 0 ||
	    reply.size != sizeof(hunt->facts))
		return false;
	memcpy(&hunt->facts, reply.data, reply.size);
	build_id_check(&hunt->facts.id);
	debug_links_check(&hunt->facts.links);
	return wants_crc ? hunt->facts.crc == hunt->crc :
			   text_equal(hunt->facts.id.hex, hunt->id.hex);
}

/* The names go to everyone who runs the program, so not just anyone's file may give them. */
static int try_place(struct debug_hunt *hunt, const struct vantage *vantage, const char *path,
		     bool is_trusted)
{
	AUTO_JOB_CLOSE int fd = -1;

	{
		UNLOCKED;
		fd = locate_regular(vantage, path);
		if (fd < 0)
			return -1;
		hunt->stamp = mapped_stamp(hunt->symbols->files->probe, fd);
	}
	if (!(is_trusted || owner_trusts(hunt->owner, hunt->stamp.owner)) ||
	    !(hunt->takes_any || is_the_one(hunt, fd)))
		return -1;
	return MOVE_FD(fd);
}

static void add_place(struct debug_hunt *hunt, char *path, bool is_configured)
{
	vec_push(&hunt->places, { .is_configured = is_configured })->path = path;
}

/* `name` may be "", for a search by build id alone. */
static void list_places(struct debug_hunt *hunt, const char *name)
{
	const struct symbols_options *options = &hunt->symbols->options;
	const char *path = hunt->program, *id = hunt->id.hex;
	int folder = (int)(path_base(path) - path);

	for (size_t i = 0; i <= options->debug_dir_count; i++) {
		const char *base =
			i < options->debug_dir_count ? options->debug_dirs[i] : SYSTEM_DEBUG_DIR;

		if (strlen(id) > 2)
			add_place(hunt, xasprintf("%s/.build-id/%.2s/%s.debug", base, id, id + 2),
				  true);
		if (*name) {
			add_place(hunt, xasprintf("%s/%.*s%s", base, folder, path, name), true);
			add_place(hunt, xasprintf("%s/%s", base, name), true);
		}
	}
	if (*name)
		add_place(hunt, xasprintf("%.*s.debug/%s", folder, path, name), false);
	if (*name && !text_equal(name, path_base(path)))
		add_place(hunt, xasprintf("%.*s%s", folder, path, name), false);
}

/* In the process's own root, and then in the host's. Where those are one, each place is tried once.
 */
static int hunt_down(struct debug_hunt *hunt, const char *name)
{
	AUTO(vantage) struct vantage daemon = vantage_of_daemon();
	AUTO(vantage) struct vantage process = { .root = -1 };
	bool is_on_host;
	int fd = -1;

	list_places(hunt, name);
	{
		UNLOCKED;
		process = vantage_of_process(hunt->user);
		is_on_host = vantage_same_root(&process, &daemon);
	}
	vec_for_each(place, &hunt->places) {
		if (fd < 0 && process.root >= 0 && !(is_on_host && place->is_configured))
			fd = try_place(hunt, &process, place->path, false);
	}
	{
		UNLOCKED; /* this may be the last use of a container's mounts */
		vantage_use_host(&process);
	}
	vec_for_each(place, &hunt->places) {
		if (fd < 0 && (place->is_configured || !is_on_host))
			fd = try_place(hunt, place->is_configured ? &daemon : &process, place->path,
				       place->is_configured);
		free(place->path);
	}
	vec_free(&hunt->places);
	return fd;
}

uint64_t debug_files_find(const struct symbols *symbols, const struct mapped_file *file,
			  int files[FILE_ROLES])
{
	AUTO_FREE char *path = xstrdup(file->path);
	struct debug_hunt hunt = { symbols,
				   path,
				   file->user,
				   file->stamp.owner,
				   file->identity.build_id,
				   .crc = file->links.crc };
	struct debug_links links = file->links;
	uint64_t hash = 1;

	files[FILE_SHARED_DEBUG] = -1;
	files[FILE_DEBUG] = hunt_down(&hunt, links.name);
	if (files[FILE_DEBUG] >= 0) {
		links = hunt.facts.links;
		hash = hash_bytes(&hunt.stamp.size, sizeof(hunt.stamp.size), 0) | 2;
	}
	if (!*links.shared_id.hex)
		return hash;
	/* What dwz has moved out. */
	hunt.id = links.shared_id;
	if (*links.shared_path == '/')
		add_place(&hunt, xstrdup(links.shared_path), false);
	files[FILE_SHARED_DEBUG] = hunt_down(&hunt, path_base(links.shared_path));
	return hash;
}

int debug_files_find_split(const struct symbols *symbols, const struct mapped_file *file,
			   const char *name)
{
	AUTO_FREE char *path = xstrdup(file->path);
	AUTO_FREE char *package = xasprintf("%s" SPLIT_PACKAGE, path_base(path));
	struct debug_hunt hunt = { symbols, path, file->user, file->stamp.owner,
				   .takes_any = true };

	if (text_equal(name, SPLIT_PACKAGE))
		return hunt_down(&hunt, package);
	if (!text_ends_with(name, ".dwo"))
		return -1;
	if (name == path_base(name))
		return hunt_down(&hunt, name);
	/* A path may hold "..", so it is only ever followed with the process's own rights. */
	add_place(&hunt,
		  xasprintf("%.*s%s", *name == '/' ? 0 : (int)(path_base(path) - path), path, name),
		  false);
	return hunt_down(&hunt, "");
}
