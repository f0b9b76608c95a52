/* Perl's names and stacks. */
#include "made_stack.h"
#include "runtimes/perl/file.h"
#include "runtimes/perl/perl.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct perl_file perl = { .loop.size = 1 };
	struct runtime_file file = { &perl_runtime, &perl };
	struct runtime_process process = { .file = &file };
	const struct made_stack made = { &process,
					 { "Perl_runops_standard", "Perl_pp_entertry", "docatch",
					   "pthread_cond_wait", "Perl_pp_sort", "perl_run" },
					 PERL_ENDS_RUN | PERL_IS_XS };

	fuzz_stack(&made, data, size);
	return 0;
}
