/* Hashes a program's files, as far as its process may read them. All of this can block: call it in
 * a job, without the lock. */
#pragma once

#include "targets/locate.h"

/* Set the first two; the rest starts as zeroes. */
struct code_tree {
	const struct vantage *vantage;
	const char *skipped; /* names of more folders to pass over, with spaces between; or NULL */
	uint64_t hash;
	size_t files;
	int64_t newest;	 /* the latest modification of a file, on the wall clock */
	int64_t touched; /* the latest change of any kind, which `cp -p` and rsync cannot hide */
	size_t entries, bytes;
	bool stalled; /* some of it was passed over, since its mount did not answer */
};

/* Adds one file, under its base name. */
void code_tree_add_file(struct code_tree *tree, const char *path);

/* Adds the files at most `depth` folders down whose names end with one of `endings`, which are
 * separated by spaces. It passes over hidden folders, node_modules, virtual environments and links
 * to folders. */
void code_tree_add_folder(struct code_tree *tree, const char *path, const char *endings, int depth);

/* Where commands are installed. Such a script, as gunicorn or npm, runs the working folder. */
#define COMMAND_FOLDERS "bin sbin .bin"

/* Whether a folder holds the files of many programs, and so is no program's own. */
bool folder_is_shared(const char *folder);
