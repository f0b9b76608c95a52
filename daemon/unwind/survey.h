/* The first reading of a file, in a worker: what it is, whether it holds a language runtime, and
 * its unwind table. */
#pragma once

#include "binary/identity.h"
#include "binary/rule_rows.h"
#include "runtimes/go/program.h"
#include "runtimes/runtime.h"

struct survey_request {
	uint64_t max_table_bytes;
	bool table_only; /* the rest is known from an earlier reading */
			 /* Followed by the file's path. */
};

/* The reply. It is followed by the runtime's data for the file, and then by the table's cells. */
struct survey_head {
	int32_t table_code; /* not 0 if there is no table */
	char table_problem[256];
	struct table_place place;

	uint32_t identified;
	struct file_identity identity;
	struct debug_links links;
	struct go_program go;

	uint32_t recognition; /* enum recognition */
	uint32_t runtime;     /* its index in all_runtimes */
	char note[RUNTIME_NOTE_SIZE];
};

struct file_survey {
	struct survey_head head;
	struct runtime_file runtime; /* with no runtime for most files */
	struct unwind_table table;
};

void file_survey_free(struct file_survey *survey);
DEFINE_AUTO_VALUE(file_survey, file_survey_free);

/* -ENOEXEC if it is no ELF file, and -EBADMSG if it is corrupt. */
worker_task survey_file;

/* For the collector, which cannot trust the reply. */
MUST_CHECK int survey_decode(struct cursor reply, struct file_survey *ret, struct error *err);
