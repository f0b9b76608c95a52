/* What the two halves of the pprof reader share: pprof_tables.c reads the file's tables, and
 * pprof_read.c its settings and samples. */
#pragma once

#include "base/protobuf.h"
#include "formats/pprof.h"
#include "formats/reader.h"
#include "profile/stack_batch.h"

#define MAX_TYPES  256
#define MAX_SCALAR FUNCTION_LINE

struct value_type {
	const char *name, *unit;
};

/* Its frames, outermost first, within `chains`. */
struct location {
	uint32_t first, count;
};

struct pprof_reader {
	struct reader *reader;
	struct profile *profile;
	bool own;

	struct arena arena;
	VEC(const char *) strings;
	VEC(struct value_type) types;
	VEC(struct frame) functions;
	VEC(struct location) locations;
	id_vec chains;
	struct map mapping_files, function_ids, location_ids;

	const char *default_type;
	struct value_type period_type;
	uint64_t period;
	size_t weight_column, count_column;
	bool has_data[MAX_TYPES];
	id_vec lines, labels;
	const char *numeric_label; /* the name of one that was left out */

	pb_numbers numbers, values;
	struct stack_batch batch;
};

/* A message's varint fields, by number. */
struct scalars {
	uint64_t of[MAX_SCALAR + 1];
};

/* Reads one field at the top of the file. */
typedef int pprof_field_handler(struct pprof_reader *pprof, const struct pb_field *field,
				struct error *err);

pprof_field_handler pprof_read_string, pprof_read_mapping, pprof_read_function_entry,
	pprof_read_location;

MUST_CHECK int pprof_malformed(struct error *err);
MUST_CHECK int pprof_read_scalars(struct cursor message, struct scalars *ret, struct error *err);
MUST_CHECK int pprof_find_string(const struct pprof_reader *pprof, uint64_t index, const char **ret,
				 struct error *err);

/* `what` names the table in the error. */
MUST_CHECK int pprof_find_id(const struct map *ids, const char *what, uint64_t id, uint64_t *ret,
			     struct error *err);
