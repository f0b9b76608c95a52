#include "runtimes/go/goroutines.h"

#include <elf.h>

#include "runtimes/go/code.h"
#include "runtimes/go/loops.h"
#include "runtimes/go/program.h"
#include "runtimes/label_search.h"
#include "runtimes/memory_pieces.h"
#include "targets/files.h"
#include "targets/proc.h"

#define G_STACK_HIGH 8
#define G_SAVED_PC   64
#define G_SAVED_SELF 72
#define G_ID	     8	 /* after the status */
#define G_SIZE	     368 /* as much as is read: up to its labels, in any release */

#define STATUS_SCAN	0x1000 /* set while the garbage collector is reading its stack */
#define STATUS_RUNNABLE 1
#define STATUS_WAITING	4
#define STATUS_LEAKED	10 /* from Go 1.26, once the runtime has proved that it cannot wake */

#define NETFD_IS_CONNECTED 72 /* which only dialling sets */

/* A batch is small, so that few goroutines move between its two readings. */
#define BATCH		32
#define MAX_STACK_BYTES KIB(32) /* the innermost part, if a stack is larger */
#define MAX_SITES	4096

struct go_process {
	uint64_t bias;
	struct map loops; /* from a call's return address to whether it is in a loop */
};

struct goroutine {
	uint64_t address;
	uint8_t before[G_SIZE], after[G_SIZE];
	uint64_t fp;
	size_t stack_size; /* from there on; 0 unless it is parked */
};

struct go_reading {
	struct task_look *look;
	struct go_process *process;
	const struct go_program *program;
	const struct go_layout *layout;
};

static uint64_t word_at(const uint8_t *bytes, size_t offset)
{
	uint64_t word;

	memcpy(&word, bytes + offset, sizeof(word));
	return word;
}

/* The kernel has told the process where its entry point is. */
static bool find_bias(pid_t pid, const struct go_program *program, uint64_t *ret)
{
	AUTO(buf) struct buf bytes = {};
	uint64_t entry = program->entry;
	struct cursor vector;

	job_await_process(pid);
	UNLOCKED;
	if (!proc_read(pid, "auxv", KIB(4), &bytes))
		return false;
	for (vector = cursor_over(bytes.data, bytes.size); cursor_left(&vector);) {
		uint64_t type = cursor_u64(&vector), value = cursor_u64(&vector);

		if (type == AT_ENTRY) {
			*ret = value - entry;
			return true;
		}
	}
	return false;
}

static int list(struct task_look *look, struct error *err)
{
	const struct go_program *program = look->file->go;
	struct go_process *process = look->state;
	uint64_t slice[2], bias;

	if (!go_layout_of(program)) {
		error_fill(err, -ENOTSUP, "it was built with %.*s", (int)sizeof(program->release),
			   program->release);
		return error_hint(err, "this Smolder reads Go 1.%d to 1.%d", GO_OLDEST_READ,
				  GO_NEWEST_READ);
	}
	if (!program->allgs)
		return error_set(err, -ENOTSUP, "its runtime's list of goroutines was not found");
	if (!process) {
		if (!find_bias(look->process->pid, program, &bias))
			return -EAGAIN;
		look->state = process = xcalloc(1, sizeof(*process));
		process->bias = bias;
	}
	if (!runtime_read(look->process, program->allgs + process->bias, slice, sizeof(slice)))
		return -EAGAIN;
	vec_push(&look->tables, (struct task_table){ slice[0], slice[1], 8, .handle_size = 8 });
	return 0;
}

static uint32_t status_of(const struct go_reading *reading, const uint8_t *g)
{
	return (uint32_t)word_at(g, reading->layout->g_status) & ~STATUS_SCAN;
}

/* One that has been woken is still in gopark until it runs. One that was preempted never was. */
static bool is_parked(const struct go_reading *reading, const uint8_t *g, uint64_t address)
{
	uint32_t status = status_of(reading, g);

	return (status == STATUS_WAITING || status == STATUS_RUNNABLE || status == STATUS_LEAKED) &&
	       word_at(g, G_SAVED_SELF) == address &&
	       go_is_at(reading->program, GO_AT_PARK,
			word_at(g, G_SAVED_PC) - reading->process->bias);
}

/* Each time that a goroutine stops running, the runtime counts it in one byte. */
static uint64_t stamp_of(const struct go_reading *reading, const uint8_t *g)
{
	return word_at(g, reading->layout->g_status + G_ID) << 8 | g[reading->layout->g_parkings];
}

static bool ask_whether_loops(const struct go_reading *reading, uint64_t resume)
{
	const struct go_program *program = reading->program;
	uint64_t from = MAX(resume, program->text.address + GO_LOOP_REACH) - GO_LOOP_REACH;
	uint64_t size = MIN(program->text.address + program->text.size - from, 2 * GO_LOOP_REACH);
	struct {
		struct go_loop_question question;
		uint8_t code[2 * GO_LOOP_REACH];
	} request = { .question = { (int64_t)(resume - from),
				    { (int64_t)(program->landmarks[GO_AT_MORESTACK].start - from),
				      (int64_t)(program->landmarks[GO_AT_MORESTACK_NOCTXT].start -
						from) } } };
	struct work_order order = { go_find_loop,
				    cursor_over(&request, sizeof(request.question) + size),
				    { -1, -1, -1 },
				    .max_reply = KIB(1),
				    .owner = reading->look->file->stamp.owner };
	AUTO(buf) struct buf reply = {};
	struct error err;

	if (!runtime_read(reading->look->process, from + reading->process->bias, request.code,
			  size))
		return false;
	if ((reading->look->workers ? workers_run(reading->look->workers, &order, &reply, &err) :
				      go_find_loop(order.request, order.files, &reply, &err)) < 0)
		return false;
	return reply.size && *reply.data;
}

static bool is_in_loop(const struct go_reading *reading, uint64_t resume)
{
	struct map *loops = &reading->process->loops;
	const struct map_entry *known = map_find(loops, resume);
	bool answer;

	if (known || loops->count >= MAX_SITES)
		return known && known->value;
	answer = ask_whether_loops(reading, resume);
	map_insert(loops, resume, NULL)->value = answer;
	return answer;
}

/* `frame` is a stack whose places count from the address `base`, and is at the frame pointer of the
 * function at `pc`. There is its caller's, and then the return address. */
static uint32_t signs_of_frame(const struct go_reading *reading, uint64_t pc, struct cursor frame,
			       uint64_t base)
{
	const struct go_program *program = reading->program;
	uint64_t fp = base + cursor_offset(&frame), caller = cursor_u64(&frame);
	uint64_t resume = cursor_u64(&frame) - reading->process->bias;
	uint8_t is_dialled;

	cursor_seek(&frame, go_first_argument(fp, caller) - base);
	if (go_is_at(program, GO_AT_RECEIVE, pc) || go_is_at(program, GO_AT_RECEIVE_OK, pc) ||
	    go_is_at(program, GO_AT_SELECT, pc))
		return resume - program->text.address < program->text.size &&
				       is_in_loop(reading, resume) ?
			       TASK_LOOPS :
			       0;
	if (go_is_at(program, GO_AT_SOCKET_READ, pc) &&
	    runtime_read(reading->look->process, cursor_u64(&frame) + NETFD_IS_CONNECTED,
			 &is_dialled, sizeof(is_dialled)))
		return is_dialled ? 0 : TASK_ON_ACCEPTED;
	return 0;
}

static void walk(const struct go_reading *reading, const struct goroutine *goroutine,
		 struct cursor stack, struct parked_task *task)
{
	const struct file_part *text = &reading->program->text;
	uint64_t file = (uint64_t)reading->look->file->entry.id << 32;
	uint64_t pc = word_at(goroutine->before, G_SAVED_PC), fp = goroutine->fp;

	for (;;) {
		uint64_t address = pc - 1 - reading->process->bias, caller;

		/* A goroutine that C has called, for one, leads on to the thread's stack. */
		task->end = STACK_BAD_ADDRESS;
		if (address - text->address >= text->size ||
		    !parked_task_push(
			    task, word_make(WORD_NATIVE, file | (uint32_t)(address - text->address +
									   text->offset))))
			return;
		task->end = STACK_WHOLE;
		if (!fp)
			return;
		cursor_seek(&stack, fp - goroutine->fp);
		task->signs |= signs_of_frame(reading, address, stack, goroutine->fp);
		caller = cursor_u64(&stack);
		pc = cursor_u64(&stack);
		task->end = STACK_TOO_DEEP;
		if (stack.failed || (caller && caller <= fp))
			return;
		fp = caller;
	}
}

static void read_labels(const struct go_reading *reading, const uint8_t *g,
			struct parked_task *task)
{
	const struct label_source source = go_label_source(reading->program);

	task->labels_size =
		labels_search(reading->look->process, reading->look->label_keys, &source,
			      word_at(g, reading->layout->g_labels), &task->labels);
}

static void report(const struct go_reading *reading, size_t index,
		   const struct goroutine *goroutine, const uint8_t *stack)
{
	struct parked_task task = { .stamp = stamp_of(reading, goroutine->before) };

	/* If it has run, or its stack has been moved, what was read may be of two stacks. */
	if (!is_parked(reading, goroutine->after, goroutine->address) ||
	    stamp_of(reading, goroutine->after) != task.stamp ||
	    word_at(goroutine->after, reading->layout->g_saved_fp) != goroutine->fp)
		return;
	if (status_of(reading, goroutine->before) == STATUS_RUNNABLE)
		task.signs = TASK_READY;
	walk(reading, goroutine, cursor_over(stack, goroutine->stack_size), &task);
	if (reading->look->label_keys->count)
		read_labels(reading, goroutine->before, &task);
	reading->look->report(reading->look, index, &task);
}

/* Returns the size of the stacks of those that are parked. */
static size_t read_records(const struct go_reading *reading, struct goroutine *batch,
			   const uint64_t *handles, size_t count)
{
	struct memory_piece pieces[BATCH];
	size_t piece_count = 0, total = 0;

	for (size_t i = 0; i < count; i++) {
		batch[i] = (struct goroutine){ .address = handles[i] };
		if (handles[i])
			pieces[piece_count++] =
				(struct memory_piece){ handles[i], batch[i].before, G_SIZE };
	}
	runtime_read_pieces(reading->look->process, pieces, piece_count);
	for (struct goroutine *g = batch; g < batch + count; g++) {
		g->fp = word_at(g->before, reading->layout->g_saved_fp);
		if (g->address && is_parked(reading, g->before, g->address))
			g->stack_size =
				MIN(word_at(g->before, G_STACK_HIGH) - g->fp, MAX_STACK_BYTES);
		total += g->stack_size;
	}
	return total;
}

static void read_batch(const struct go_reading *reading, const uint64_t *handles, size_t first,
		       size_t count)
{
	struct goroutine batch[BATCH];
	struct memory_piece pieces[2 * BATCH], *piece = pieces;
	AUTO_FREE uint8_t *stacks =
		xmalloc(read_records(reading, batch, handles + first, count) + 1);
	size_t at = 0;

	for (struct goroutine *g = batch; g < batch + count; at += g++->stack_size) {
		if (!g->stack_size)
			continue;
		*piece++ = (struct memory_piece){ g->fp, stacks + at, g->stack_size };
		*piece++ = (struct memory_piece){ g->address, g->after, G_SIZE };
	}
	runtime_read_pieces(reading->look->process, pieces, piece - pieces);
	at = 0;
	for (size_t i = 0; i < count; at += batch[i++].stack_size)
		if (batch[i].stack_size)
			report(reading, first + i, &batch[i], stacks + at);
}

static void read_goroutines(struct task_look *look, const uint64_t *handles, size_t count)
{
	const struct go_reading reading = { look, look->state, look->file->go,
					    go_layout_of(look->file->go) };

	for (size_t first = 0; first < count; first += BATCH)
		read_batch(&reading, handles, first, MIN(count - first, (size_t)BATCH));
}

static void forget(void *state)
{
	struct go_process *process = state;

	if (process)
		map_free(&process->loops);
	free(process);
}

const struct task_reader goroutine_reader = { "goroutines", 128, list, read_goroutines, forget };
