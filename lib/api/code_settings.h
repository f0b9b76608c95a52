/* What the daemon's config says about services' code: whose it is, and where its source is. */
#pragma once

#include "base/buf.h"
#include "query/builds.h"
#include "query/code_rules.h"

struct code_rule_text {
	char *pattern;
	bool own;
};

struct source_link {
	char *folder; /* "" for all own code */
	char *url;
};

/* All zeroes is none. Threads may share it once it is filled. */
struct code_settings {
	VEC(struct code_rule_text) rules;
	VEC(struct source_link) links;
};

MUST_CHECK int code_settings_add_rule(struct code_settings *settings, const char *pattern, bool own,
				      struct error *err);

/* Takes "URL" or "FOLDER=URL". */
MUST_CHECK int code_settings_add_link(struct code_settings *settings, const char *text,
				      struct error *err);

/* Appends the rules, compiled for one query. */
MUST_CHECK int code_settings_give_rules(const struct code_settings *settings,
					struct code_rules *rules, struct error *err);

/* Replaces `out` with the link to a frame's running line. False if no template fits, or if it needs
 * a service or a release that is not known. `build` may be NULL. */
bool code_settings_link(const struct code_settings *settings, const struct frame *frame,
			const struct build *build, struct buf *out);

void code_settings_free(struct code_settings *settings);
