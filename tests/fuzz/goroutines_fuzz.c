/* Reads the goroutines of a process whose release and memory are the input, and their labels. */
#include <sys/auxv.h>

#include "runtimes/go/code.h"
#include "runtimes/go/goroutines.h"
#include "runtimes/go/program.h"
#include "targets/files.h"
#include "task_looks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct label_keys keys = { 2, { { 1, { 'a' } }, { 2, { 'b' | 'c' << 8 } } } };
	struct cursor input = cursor_over(data, size);
	/* The reader finds a bias of 0, since the process is this one. */
	struct go_program program = { .minor = GO_OLDEST_READ + cursor_u8(&input) % 9,
				      .entry = getauxval(AT_ENTRY),
				      .allgs = USER_PAGE,
				      .text = { .size = UINT32_MAX } };
	struct mapped_file file = { .go = &program };
	struct runtime_process process = { .pid = getpid() };

	for (size_t i = 0; i < GO_LANDMARK_COUNT; i++) {
		program.landmarks[i].start = cursor_u8(&input);
		program.landmarks[i].size = 1ULL << cursor_u8(&input) % 64;
	}
	go_code_find_slice(input, 0);
	go_code_find_g(input);
	process_memory = input;
	take_looks(&goroutine_reader, &(struct task_look){ &process, &file, .label_keys = &keys });
	return 0;
}
