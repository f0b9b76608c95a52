/* Each option's name, default, meaning and syntax. */
#pragma once

#include "options/options.h"

struct option_spec;

struct option_type {
	/* The caller adds the option's name to an error. */
	int (*set)(const struct option_spec *spec, void *field, const char *text,
		   struct error *err);
	void (*release)(void *field); /* may be NULL */
	bool is_list; /* values add up, and those of the flags replace those of the file */
};

struct option_spec {
	const char *name;
	const char *value_name; /* NULL for a switch, which needs no value */
	const struct option_type *type;
	size_t offset; /* of its field in struct options */
	const char *fallback;
	const char *help;
	int64_t low, high;   /* for numbers, durations and sizes */
	const char *heading; /* starts a part of the help */
};

/* Ends with a row that has no name. */
extern const struct option_spec option_table[];

static inline void *option_field(struct options *options, const struct option_spec *spec)
{
	return (char *)options + spec->offset;
}
