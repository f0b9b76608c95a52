/* One value of --scrape: SERVICE=ADDRESS, where the service may have labels as a push's name does.
 */
#pragma once

#include "push/push.h"

struct scrape_target {
	struct push push; /* with the labels, among them `instance`, and the family */
	char *url;
	char *shown; /* without a password or a query */
};

/* `ret` starts as all zeroes, and needs freeing even after a failure. No error quotes the address,
 * which may hold a password. */
MUST_CHECK int scrape_target_parse(const char *text, struct scrape_target *ret, struct error *err);
void scrape_target_free(struct scrape_target *target);
DEFINE_AUTO_VALUE(scrape_target, scrape_target_free);
