/* The lines that a tree of stacks has been seen with.
 *
 * The store's trees are of functions. A site is a function and the function that it calls, or a
 * function as a leaf. Most sites are only ever seen at one line, so a stack need say nothing of
 * them. For the others, it says which of the site's lines it had, by the order of their first use.
 *
 * Lines are only ever added, and each has a number. A record that was written when there were N
 * lines is read with those below N. */
#pragma once

#include "profile/lines.h"
#include "store/tree.h"

struct site_line {
	struct frame_line line;
	uint32_t number;
};

struct site {
	uint32_t count;
	struct site_line usual, *others;
};

/* All zeroes is an empty one. */
struct sites {
	VEC(struct site) list;
	struct map index;  /* by the two frames: a place in the list, plus one */
	struct map firsts; /* by frame: the `first` of its latest line */
	uint32_t line_count, last_node;
	struct buf unwritten; /* the lines added since the owner last emptied this */
};

/* Appends stored lines. False if the bytes are malformed. */
bool sites_decode(struct cursor in, const node_vec *nodes, struct sites *sites);

size_t sites_bytes(const struct sites *sites);
void sites_free(struct sites *sites);

static inline const struct site_line *site_line(const struct site *site, uint32_t choice)
{
	return choice ? &site->others[choice - 1] : &site->usual;
}

/* One stack's sites, from the root. Moving to a stack that starts alike costs little. Set the first
 * two members with site_path_start(). */
struct site_path {
	struct sites *sites;
	const node_vec *tree;
	id_vec nodes;
	id_vec found; /* for each depth: a place in the list of sites, plus one; or 0 */
	id_vec scratch;
};

void site_path_start(struct site_path *path, struct sites *sites, const node_vec *tree);
void site_path_move(struct site_path *path, uint32_t node);

/* Tells apart the sites of a tree. */
uint64_t site_path_key(const struct site_path *path, size_t depth);

/* How many lines the site at this depth had, when there were `known` in all. */
uint32_t site_path_choices(const struct site_path *path, size_t depth, uint32_t known);

/* Whether the site exists by now. */
bool site_path_has(struct site_path *path, size_t depth);

/* Finds or adds a line of the site at this depth, and returns which of the site's it is. */
uint32_t site_path_choose(struct site_path *path, size_t depth, struct frame_line line);

void site_path_free(struct site_path *path);
