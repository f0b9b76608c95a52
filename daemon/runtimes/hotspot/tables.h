/* The tables in which HotSpot describes its own structures to debuggers. */
#pragma once

#include "runtimes/hotspot/vm.h"

#define HOTSPOT_EXPORT_COUNT 11

/* The addresses in libjvm.so of the tables, and of the variables that give their layout. */
struct hotspot_exports {
	uint64_t addresses[HOTSPOT_EXPORT_COUNT];
};

/* RECOGNISED_UNSUPPORTED is a JVM without all of them. The file is untrusted. */
enum recognition hotspot_find_exports(Elf *elf, struct hotspot_exports *ret);

/* Sets the facts that the process's tables hold now. Part of them is filled in as it starts. */
void hotspot_read_tables(struct hotspot_vm *vm, const struct hotspot_exports *exports);

/* The VM's name for a fact, as `Type::_member`. */
const char *hotspot_fact_name(enum hotspot_fact fact);
