/* The parts of a reply that several commands print. */
#pragma once

#include "base/units.h"
#include "call.h"
#include "table.h"

/* With --json, prints the reply as it came; otherwise parses it and hands it to `print`. */
MUST_CHECK int show_reply(const struct invocation *invocation, struct call *call,
			  void (*print)(const json_t *reply), struct error *err);

/* Sends a query and shows its reply, and then any name in its selection that seems mistyped. */
MUST_CHECK int show_query(const struct invocation *invocation, struct call *call,
			  void (*print)(const json_t *reply), struct error *err);

/* Each gives "-" for NAN. */
struct short_text show_weight(const json_t *reply, double weight); /* in the reply's unit */
struct short_text show_share(double part, double whole);
struct short_text show_count(double count);
struct short_text show_counted(double count, const char *noun); /* "1 stack", "2 stacks" */
struct short_text show_time(double unix_seconds);
struct short_text show_instant(double unix_seconds); /* to the millisecond */
struct short_text show_seconds(double seconds);
struct short_text show_bytes(double bytes);

/* As add_shell_word(), for an argument list. */
struct shell_word {
	char text[2048];
};

struct shell_word shell_word(const char *text);

/* The weight of one event, such as a call. */
struct short_text show_each(const json_t *reply, double weight, double events);

/* Two columns, a count and the weight of each, if the reply has events; otherwise none. */
void table_events_head(struct table *table, const json_t *reply);
void table_events(struct table *table, const json_t *reply, double weight, double events);

/* Sets the columns of a table of functions, and adds their headings. */
void table_function_head(struct table *table, const json_t *reply);

/* "TIME", or "AMOUNT" where the reply's unit is not time. */
const char *weight_heading(const json_t *reply);

/* A function's name, and whose it is unless it is the service's own. */
void table_function(struct table *table, const json_t *function);

/* Its self time, share and margin, its total and share, and its name. */
void table_function_row(struct table *table, const json_t *reply, const json_t *function);

/* Appends each member of an object of counts that is not 0: "3 map_full, 1 queue_full". */
void add_counts(struct buf *out, const json_t *counts);

/* What a query's reply covers and how much it holds, in one line. */
void print_window(const json_t *reply);

/* What it does not hold: gaps, losses, thinning, idle time, or any data at all. */
void print_caveats(const json_t *reply);

void print_warnings(const json_t *reply);

/* How many rows --limit left out, if any. The reply has their whole number under `count_key`. */
void print_unlisted(const json_t *reply, const char *count_key, size_t listed);

/* A stack, root first, one frame a line; the middle of a deep one is left out. */
void print_path(const json_t *names);

/* Appends text as one word of a command that the user may paste, quoted if it needs that. */
void add_shell_word(struct buf *out, const char *text);
