/* What a container's image says of the service that runs in it: its name, and its release. */
#pragma once

#include "base/vec.h"

/* All zeroes is an unknown one. */
struct container_image {
	char *name;    /* the last part of its repository: "cart" of "example.com/shop/cart:1.4" */
	char *release; /* NULL if unknown */
	bool can_move; /* `release` is only a tag such as "latest", which other images will have */
	VEC(char *) volumes; /* where the container has files that are not the image's */
};

/* `reference` is as the user gave it, and `id` is the runtime's digest of what that led to. Either
 * may be NULL. A distribution's own image stays unknown: it does not say what runs in it. */
void container_image_identify(struct container_image *image, const char *reference, const char *id);

/* Whether a path in the container leads into the image, and not into a volume. */
bool container_image_holds(const struct container_image *image, const char *path);

void container_image_free(struct container_image *image);
