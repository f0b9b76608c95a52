/* Prints where the Python headers that it is built with put each member that Smolder reads.
 * The names are those of daemon/runtimes/python/layouts.c. */
#define Py_BUILD_CORE 1
#include <Python.h>

#include <frameobject.h>
#include <stddef.h>

#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>

#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#include "../../bpf/runtimes/python/layout.h"

#define SHOW(name, value)	   printf("%s %zu\n", #name, (size_t)(value))
#define MEMBER(name, type, member) SHOW(name, offsetof(type, member))

static void show_threads(void)
{
	MEMBER(runtime_interpreters, _PyRuntimeState, interpreters.head);
	MEMBER(interpreter_next, PyInterpreterState, next);
	MEMBER(thread_next, PyThreadState, next);
	MEMBER(thread_interpreter, PyThreadState, interp);
	MEMBER(thread_id, PyThreadState, thread_id);
#if PY_MINOR_VERSION <= 10
	MEMBER(interpreter_threads, PyInterpreterState, tstate_head);
	MEMBER(thread_frame, PyThreadState, frame);
#else
	MEMBER(interpreter_threads, PyInterpreterState, threads.head);
#endif
#if PY_MINOR_VERSION == 10
	MEMBER(thread_cframe, PyThreadState, cframe);
	MEMBER(cframe_previous, CFrame, previous);
#elif PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
	MEMBER(thread_cframe, PyThreadState, cframe);
	MEMBER(cframe_previous, _PyCFrame, previous);
	MEMBER(cframe_frame, _PyCFrame, current_frame);
#elif PY_MINOR_VERSION >= 13
	MEMBER(thread_frame, PyThreadState, current_frame);
#endif
}

static void show_frames(void)
{
#if PY_MINOR_VERSION <= 10
	MEMBER(frame_previous, PyFrameObject, f_back);
	MEMBER(frame_code, PyFrameObject, f_code);
	MEMBER(code_name, PyCodeObject, co_name);
#else
	MEMBER(frame_previous, _PyInterpreterFrame, previous);
	MEMBER(code_name, PyCodeObject, co_qualname);
#endif
#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
	MEMBER(frame_code, _PyInterpreterFrame, f_code);
#elif PY_MINOR_VERSION >= 13
	MEMBER(frame_code, _PyInterpreterFrame, f_executable);
#endif
#if PY_MINOR_VERSION == 9
	MEMBER(frame_mark, PyFrameObject, f_executing);
#elif PY_MINOR_VERSION >= 12
	MEMBER(frame_mark, _PyInterpreterFrame, owner);
#endif
#if PY_MINOR_VERSION >= 14
	SHOW(PYTHON_OWNED_BY_LOOP, FRAME_OWNED_BY_INTERPRETER);
#elif PY_MINOR_VERSION >= 12
	SHOW(PYTHON_OWNED_BY_LOOP, FRAME_OWNED_BY_CSTACK);
#endif
#if PY_MINOR_VERSION >= 14 && !defined(Py_GIL_DISABLED) /* which has fewer */
	SHOW(PYTHON_REFERENCE_TAGS, Py_TAG_BITS);
#endif
	MEMBER(code_file, PyCodeObject, co_filename);
	MEMBER(code_line, PyCodeObject, co_firstlineno);
}

static void show_lines(void)
{
#if PY_MINOR_VERSION == 9
	MEMBER(code_lines, PyCodeObject, co_lnotab);
#else
	MEMBER(code_lines, PyCodeObject, co_linetable);
#endif
#if PY_MINOR_VERSION <= 10
	MEMBER(frame_instruction, PyFrameObject, f_lasti);
#elif PY_MINOR_VERSION <= 12
	MEMBER(frame_instruction, _PyInterpreterFrame, prev_instr);
#else
	MEMBER(frame_instruction, _PyInterpreterFrame, instr_ptr);
#endif
#if PY_MINOR_VERSION >= 11
	MEMBER(code_instructions, PyCodeObject, co_code_adaptive);
#endif
#if PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
	MEMBER(frame_copy, _PyInterpreterFrame, tlbc_index);
	_Static_assert(offsetof(PyCodeObject, co_tlbc) + 8 ==
			       offsetof(PyCodeObject, co_code_adaptive),
		       "the copies come just before the instructions");
#endif
	SHOW(PYTHON_BYTES_HEAD, offsetof(PyBytesObject, ob_sval) - offsetof(PyASCIIObject, length));
}

#if PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
#define STATE_SHIFT PYTHON_TEXT_ATOMIC_SHIFT
#else
#define STATE_SHIFT 0
#endif

#define STATE_BITS(name, member)                               \
	do {                                                   \
		PyASCIIObject text = { .state.member = 1 };    \
		unsigned int bits;                             \
		memcpy(&bits, &text.state, sizeof(bits));      \
		printf("%s %u\n", #name, bits >> STATE_SHIFT); \
	} while (0)

static void show_strings(void)
{
	MEMBER(text_length, PyASCIIObject, length);
	MEMBER(text_state, PyASCIIObject, state);
	SHOW(text_ascii, sizeof(PyASCIIObject));
	SHOW(text_wide, sizeof(PyCompactUnicodeObject) - sizeof(PyASCIIObject));
	STATE_BITS(PYTHON_TEXT_WIDTH_1, kind);
	STATE_BITS(PYTHON_TEXT_COMPACT, compact);
	STATE_BITS(PYTHON_TEXT_ASCII, ascii);
}

int main(void)
{
	show_threads();
	show_frames();
	show_lines();
	show_strings();
	return 0;
}
