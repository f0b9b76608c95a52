/* The job that reads what BPF has not said of a process. */
#pragma once

#include "targets/process_record.h"

/* Adds a job if there is anything to read, or else settles it. */
void process_inspect(struct process_table *table, struct process *process);
