/* Fetches pprof files from the addresses that --scrape names, and from no others: it follows no
 * redirect and uses no proxy. Each is then taken as a push is. */
#pragma once

#include "push/receiver.h"

struct scraper;

/* Both must outlive it. Sets *ret to NULL if there is nothing to scrape. */
MUST_CHECK int scraper_start(struct receiver *receiver, const struct options *options,
			     struct scraper **ret, struct error *err);

/* These take NULL too. They add the member "scrapes" of the status, and items of "warnings". */
void scraper_add_status(struct scraper *scraper, struct json_writer *json);
void scraper_add_warnings(struct scraper *scraper, struct json_writer *json);
size_t scraper_count_failing(struct scraper *scraper);

/* Gives up on the fetches that are under way. Its status can still be read. */
void scraper_stop(struct scraper *scraper);
void scraper_free(struct scraper *scraper);
