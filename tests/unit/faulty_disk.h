/* A file system for SQLite on which one chosen write, sync or truncation fails. */
#pragma once

#include <stdbool.h>

struct faulty_disk {
	int calls, fail_at;
	bool full;   /* all calls from that one on fail, as on a full disk */
	bool killed; /* the process exits in the middle of that call, with KILLED_BY_DISK */
};

#define KILLED_BY_DISK 77

extern struct faulty_disk disk;

/* A group's setup. */
int install_disk(void **state);
