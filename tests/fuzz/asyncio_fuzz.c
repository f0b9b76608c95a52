/* Reads asyncio's tasks in a small interpreter, whose heap the input has damaged. */
#include "runtimes/python/asyncio.h"
#include "runtimes/python/file.h"
#include "runtimes/python/layouts.h"
#include "sound_heap.h"
#include "task_looks.h"

#define MINOR 11

static uint64_t type(const char *name)
{
	return PUT([3] = heap_text(name), [36] = 16); /* tp_name and tp_dictoffset */
}

static uint64_t string(const char *text)
{
	uint64_t head = PUT([2] = strlen(text), [4] = 0xe4, 0);

	heap_used -= 4;
	heap_text(text);
	return head;
}

static uint64_t dict(const char *key, uint64_t value)
{
	uint64_t sys = string("sys"), builtins = string("builtins"), own = string(key);
	uint64_t keys = PUT(1, 0x10303, 0, 3, 0, sys, 1, builtins, 1, own, value);

	return PUT([1] = type("dict"), [4] = keys);
}

static uint64_t object(const char *attribute, uint64_t value)
{
	return PUT([1] = type("object"), dict(attribute, value));
}

static uint64_t coroutine(const char *name, uint64_t local, uint64_t awaited)
{
	uint64_t code = PUT([9] = 1, [14] = string("a.py"), [16] = string(name), PUT(0, 0, 0));

	return PUT([1] = type("coroutine"), [9] = 0xffULL << 24, [14] = code, [17] = code, 2, local,
		   awaited);
}

static uint64_t build_runtime(void)
{
	uint64_t stream = object("_transport", object("_server", object("", 0)));
	uint64_t reading = coroutine("StreamReader._wait_for_data", stream, stream);
	uint64_t inner = PUT([1] = type("_asyncio.Task"), [16] = stream, reading);
	uint64_t outer =
		PUT([1] = type("_asyncio.Task"), [16] = inner, coroutine("wait_for", inner, 0));
	uint64_t table = PUT(PUT([2] = inner), 0, PUT([2] = outer), 0);
	uint64_t tasks = object("data", PUT([1] = type("set"), [4] = 1, table));
	uint64_t modules = dict("asyncio.tasks", PUT([2] = dict("_all_tasks", tasks)));
	uint64_t interpreter = PUT([10] = modules);

	return PUT([5] = interpreter);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	struct python_file python = { PYTHON_OLDEST + cursor_u8(&input) % 7, .trusted = true };
	struct runtime_file file = { .data = &python };
	struct runtime_process process = { .file = &file };

	python.free_threaded = cursor_u8(&input) == 1;
	python_lay_out(MINOR, NULL, &python.description);
	heap_clear();
	python.runtime = build_runtime();
	heap_damage(input);
	take_looks(&asyncio_reader, &(struct task_look){ .process = &process });
	free(process.data);
	return 0;
}
