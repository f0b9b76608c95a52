/* The types of the options for pushes and scrapes. */
#pragma once

#include "options/option_table.h"

extern const struct option_type as_pushed_cpu;

int add_scrape(const struct option_spec *spec, void *field, const char *text, struct error *err);
