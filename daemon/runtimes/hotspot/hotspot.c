#include "runtimes/hotspot/hotspot.h"

#include <stdio.h>

#include "runtimes/hotspot/describe.h"
#include "runtimes/hotspot/method.h"
#include "runtimes/hotspot/names.h"
#include "runtimes/hotspot/nmethod.h"
#include "runtimes/marks.h"
#include "runtimes/sharing.h"

static struct {
	struct id_cache names;
	struct sharing sharing;
} shared = { .names = HOTSPOT_NAMES_EMPTY, .sharing.caches = { &shared.names } };

/* Where the collectors' threads start, and where the VM's own thread starts a collection. */
static const char *const collecting[] = {
	"GangWorker::run",
	"GangWorker::loop",
	"WorkerThread::run",
	"GCTaskThread::run",
	"ConcurrentGCThread::run",
	"VM_G1",
	"VM_GenCollect",
	"VM_SerialCollect",
	"VM_SerialGC",
	"VM_Parallel",
	"VM_CollectFor",
	"VM_CGC_",
	"VM_CMS_",
	"VM_Shenandoah",
	"VM_ZOperation",
	"VM_XOperation",
	NULL,
};

static const char *const compiling[] = { "CompileBroker::compiler_thread_loop", NULL };

static enum recognition recognise(Elf *elf, UNUSED int fd, UNUSED const char *path, void *data,
				  struct buf *note)
{
	enum recognition found = hotspot_find_exports(elf, data);

	if (found == RECOGNISED)
		buf_add_text(note, "HotSpot");
	else
		buf_printf(note,
			   "This JVM exports no gHotSpotVMStructs, so its stacks are native; use a "
			   "release build of OpenJDK %d to %d with HotSpot",
			   HOTSPOT_OLDEST, HOTSPOT_NEWEST);
	return found;
}

static int describe(struct runtime_process *process, void *words, struct error *err)
{
	struct hotspot_process *jvm = process->data;
	char release[64], title[80];

	if (!jvm) {
		jvm = process->data = xcalloc(1, sizeof(*jvm));
		jvm->vm.process = process;
		jvm->secret = sharing_join(&shared.sharing);
	}

	struct hotspot_vm *vm = &jvm->vm;

	if (!vm->description.call_stub_return) {
		int result = hotspot_describe(vm, process->file->data, err);

		if (result < 0)
			return result;
		hotspot_string(vm, hotspot_member(vm, 0, VM_RELEASE, 8), release, sizeof(release));
		snprintf(title, sizeof(title), "HotSpot %.*s", (int)strspn(release, "0123456789."),
			 release);
		snprintf(process->file->note, sizeof(process->file->note), "%s", title);
		if (vm->version > HOTSPOT_NEWEST)
			runtime_note_checked(process->file, title);
	}
	memcpy(words, &vm->description, sizeof(vm->description));
	return 0;
}

static void forget_process(struct runtime_process *process)
{
	if (process->data)
		sharing_leave(&shared.sharing);
	free(process->data);
}

/* NULL unless BPF has been told how to walk it. */
static struct hotspot_process *described(const struct runtime_process *process)
{
	struct hotspot_process *jvm = process->data;

	return jvm && jvm->vm.description.call_stub_return ? jvm : NULL;
}

static void receive(struct runtime_process *process, const void *data, size_t size)
{
	struct hotspot_frame frame;

	if (!described(process) || size != sizeof(frame))
		return;
	memcpy(&frame, data, size);
	hotspot_names_learn(&shared.names, process->data, frame);
}

/* These two read through a copy, since receive() may be in the middle of a read in another job. */
size_t hotspot_method_words(struct runtime_process *process, uint64_t method, uint64_t bytecode,
			    __u64 words[2])
{
	if (!described(process))
		return 0;

	struct hotspot_process jvm = *described(process);
	struct hotspot_frame frame = { .head = hotspot_head(HOTSPOT_INTERPRETED, method) };

	jvm.vm.failed = false;
	frame.mark = hotspot_mark_method(&jvm.vm, method, bytecode);
	if (!frame.mark)
		return 0;
	hotspot_names_learn(&shared.names, &jvm, frame);
	words[0] = word_make_runtime(frame.head, 1);
	words[1] = frame.mark;
	return 2;
}

size_t hotspot_code_words(struct runtime_process *process, uint64_t return_address, __u64 words[2])
{
	if (!described(process))
		return 0;

	struct hotspot_process jvm = *described(process);

	jvm.vm.failed = false;

	struct hotspot_frame frame = { .head = hotspot_head_at(&jvm.vm, return_address - 1) };

	if (!frame.head)
		return 0;
	hotspot_names_learn(&shared.names, &jvm, frame);
	words[0] = word_make_runtime(frame.head, 0);
	return 1;
}

static struct hotspot_frame frame_of(const struct stack_frame *frame)
{
	return (struct hotspot_frame){ frame->tag == WORD_RUNTIME ? frame->value : 0,
				       frame->extra_count ? frame->extra[0] : 0 };
}

/* For the names that the cache has dropped since BPF sent their frames. */
static void prepare(struct runtime_process *process, const struct stack_frame *frames, size_t count)
{
	for (size_t i = 0; described(process) && i < count; i++) {
		struct hotspot_frame frame = frame_of(&frames[i]);

		if (frame.head && !hotspot_names_know(&shared.names, process->data, frame))
			runtime_ask(process, &frame, sizeof(frame));
	}
}

/* The collectors' and compilers' threads run no Java, and say what they do within a few frames of
 * their root. */
static void tidy_stack(UNUSED struct runtime_process *process, struct stack_frame *frames,
		       size_t count, struct profile *profile)
{
	for (size_t i = count; i-- > 0 && frames[i].tag == WORD_NATIVE;) {
		const char *name = stack_frame_name(&frames[i], profile);
		bool collects = frames[i].in_runtime_file && name_holds_any(name, collecting);

		if (collects || (frames[i].in_runtime_file && name_holds_any(name, compiling))) {
			stack_frame_mark(&frames[i], collects ? FRAME_GC : FRAME_COMPILE, profile);
			return;
		}
	}
}

static void name_frame(struct runtime_process *process, struct stack_frame *frame,
		       struct profile *profile)
{
	if (described(process) && frame->value)
		hotspot_names_name(&shared.names, process->data, frame_of(frame), profile,
				   &frame->named);
}

static void end_bucket(UNUSED struct runtime_process *process)
{
	id_cache_trim(&shared.names, clock_monotonic());
}

const struct runtime hotspot_runtime = {
	.id = RUNTIME_HOTSPOT,
	.name = "jvm",
	.file_size = sizeof(struct hotspot_exports),
	.recognise = recognise,
	.describe = describe,
	.forget_process = forget_process,
	.receive = receive,
	.prepare = prepare,
	.name_frame = name_frame,
	.tidy_stack = tidy_stack,
	.end_bucket = end_bucket,
};
