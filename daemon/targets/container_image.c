#include "targets/container_image.h"

#include <stdio.h>

#include "base/text.h"
#include "targets/release.h"

#define DIGITS "0123456789"
#define HEX    DIGITS "abcdef"

#define SHORTEST_COMMIT	      7
#define SHORTEST_BUILD_NUMBER 4

#define DISTRIBUTIONS                                                                         \
	"alpine almalinux amazonlinux archlinux busybox centos debian fedora fedora-toolbox " \
	"oraclelinux rockylinux ubi ubi8 ubi9 ubi10 ubi-minimal ubuntu"

/* The hex digits of "sha256:HEX", "NAME@sha256:HEX" or a bare id; else NULL. */
static const char *digest_of(const char *text)
{
	const char *marked = strstr(text, "sha256:");
	const char *digits = marked ? marked + strlen("sha256:") : text;
	size_t length = strspn(digits, HEX);

	return length >= RELEASE_ID_LENGTH && !digits[length] ? digits : NULL;
}

/* By custom, a tag names one build if it has a whole version, a commit, a date or a build's number.
 * Others, such as "latest", "main", "v2" and "3.12-slim", move on to the next build. */
static bool names_one_build(const char *tag)
{
	for (const char *at = tag; *at; at++) {
		size_t digits = strspn(at, DIGITS), hex = strspn(at, HEX);
		int version = 0;

		sscanf(at, "%*[0-9].%*[0-9].%*[0-9]%n", &version);
		if (version || digits >= SHORTEST_BUILD_NUMBER ||
		    (hex >= SHORTEST_COMMIT && strcspn(at, DIGITS) < hex))
			return true;
	}
	return false;
}

void container_image_identify(struct container_image *image, const char *reference, const char *id)
{
	const char *given = reference ?: "";
	const char *digest = digest_of(given) ?: digest_of(id ?: "");
	bool is_id = digest_of(given) && !strchr(given, '@');
	AUTO_FREE char *whole = xstrndup(given, is_id ? 0 : strcspn(given, "@"));
	char *tag = (char *)path_base(whole);
	const char *name = strsep(&tag, ":");

	if (text_lists(DISTRIBUTIONS, ' ', name) || (!*name && !digest))
		return;
	image->name = *name ? xstrdup(name) : NULL;
	if (!tag && digest_of(given)) {
		image->release = xstrndup(digest, RELEASE_ID_LENGTH);
	} else if (tag && names_one_build(tag)) {
		image->release = xstrdup(tag);
	} else {
		image->can_move = !digest;
		image->release = xasprintf("%s%s%.*s", tag ?: "latest", digest ? "@" : "",
					   RELEASE_ID_LENGTH, digest ?: "");
	}
}

bool container_image_holds(const struct container_image *image, const char *path)
{
	vec_for_each(volume, &image->volumes) {
		const char *rest = text_after(path, *volume);

		if (rest && (!*rest || *rest == '/' || text_ends_with(*volume, "/")))
			return false;
	}
	return true;
}

void container_image_free(struct container_image *image)
{
	vec_for_each(volume, &image->volumes)
		free(*volume);
	vec_free(&image->volumes);
	free(image->name);
	free(image->release);
	*image = (struct container_image){};
}
