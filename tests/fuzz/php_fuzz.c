/* PHP's names and stacks. All of the input is also a source file. */
#include "made_stack.h"
#include "runtimes/php/closures.h"
#include "runtimes/php/file.h"
#include "runtimes/php/php.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct php_file php = { .serves = true, .description.loop[0].size = 1 };
	struct runtime_file file = { &php_runtime, &php };
	struct runtime_process process = { .file = &file };
	const struct made_stack made = { &process,
					 { "execute_ex", "read", "zend_gc_collect_cycles",
					   "compile_file", "fcgi_accept", "php_execute_script" } };

	php_closure_twin(cursor_over(data, size), fuzz_stack(&made, data, size));
	return 0;
}
