/* Lets a recorder read a command's interpreter before the command runs, so that even the first
 * samples have the script's frames. */
#pragma once

#include <stddef.h>

/* Maps the files of the runtimes that a command line seems to run. A daemon that is then started on
 * this process, or on a fork of it, reads them first. They stay mapped until an exec. */
void map_runtimes_of(char *const *words, size_t count);
