/* The protocol is one GET. libdebuginfod would add a cache that grows without a bound on its size,
 * and servers from the environment that the user did not choose for the daemon. */
#include "naming/debuginfod.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/buf.h"
#include "base/text.h"
#include "base/version.h"
#include "binary/identity.h"
#include "naming/extract.h"

struct download {
	int fd;
	uint64_t size;
};

static size_t save(char *data, size_t size, size_t count, void *context)
{
	struct download *download = context;
	struct buf piece = { .data = data, .size = size * count };
	struct error ignored;

	download->size += piece.size;
	if (download->size > DEBUGINFOD_MAX_BYTES ||
	    buf_write_fd(&piece, download->fd, &ignored) < 0)
		return 0;
	return piece.size;
}

/* A URL may hold a password, so no error quotes it. */
static int get(const char *url, int fd, struct error *err)
{
	struct download download = { .fd = fd };
	CURL *curl = curl_easy_init();
	long status = 0;
	CURLcode result;

	curl_easy_setopt(curl, CURLOPT_URL, url);
	curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "smolderd/" SMOLDER_VERSION);
	curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
	curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 5L);
	curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
	curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "");
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 15L);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1024L);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, 90L);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, save);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, &download);
	result = curl_easy_perform(curl);
	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
	curl_easy_cleanup(curl);
	if (status >= 400)
		return error_set(err, status == 404 ? -ENOENT : -EIO, "HTTP status %ld", status);
	if (result != CURLE_OK)
		return error_set(err, -EIO, "%s", curl_easy_strerror(result));
	return 0;
}

static int fetch_from(const char *server, const struct build_id *id, int *ret, struct error *err)
{
	const char *folder = getenv("TMPDIR") ?: "/var/tmp";
	AUTO_CLOSE int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	AUTO(buf) struct buf url = {};

	if (fd < 0)
		return error_errno(err, "cannot make a temporary file in %s", folder);
	buf_printf(&url, "%s%sbuildid/%s/debuginfo", server, text_ends_with(server, "/") ? "" : "/",
		   id->hex);
	if (get(buf_text(&url), fd, err) < 0)
		return error_code(err->code);
	if (!text_equal(file_build_id(fd).hex, id->hex))
		return error_set(err, -EBADMSG, "it sent a file with another build id");
	*ret = MOVE_FD(fd);
	return 0;
}

static int fetch(struct cursor urls, const struct build_id *id, int *ret, struct error *err)
{
	error_fill(err, -ENOENT, "no debuginfod server has build id %s", id->hex);
	for (size_t i = 0; cursor_left(&urls); i++) {
		struct error failure;

		if (fetch_from(cursor_string(&urls), id, ret, &failure) == 0)
			return 0;
		if (failure.code != -ENOENT)
			error_fill(err, failure.code, "debuginfod server %zu: %s", i + 1,
				   failure.message);
	}
	return error_code(err->code);
}

int debuginfod_download(struct cursor request, int files[WORKER_FILES], UNUSED struct buf *reply,
			struct error *err)
{
	struct debug_links links;
	struct error ignored;
	struct build_id id;

	cursor_varint(&request); /* the depth */
	snprintf(id.hex, sizeof(id.hex), "%s", cursor_string(&request));
	if (fetch(request, &id, &files[FILE_DEBUG], err) < 0)
		return error_code(err->code);
	/* Without dwz's file only some inlined functions are lost. */
	file_debug_links(files[FILE_DEBUG], &links);
	if (*links.shared_id.hex)
		fetch(request, &links.shared_id, &files[FILE_SHARED_DEBUG], &ignored);
	return 0;
}
