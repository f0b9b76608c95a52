/* JavaScript in Node. */
#include "languages/language.h"

static const struct wait_rule futex_waits[] = {
	{ "FutexEmulation::Wait", WAIT_LOCK }, /* Atomics.wait, which holds up an event loop */
	{},
};

static const struct wait_rule epoll_waits[] = {
	{ "SyncProcessRunner", WAIT_CHILD }, /* execFileSync and its like run a loop of their own */
	{},
};

static const struct wait_rules waits = {
	.in_futex = futex_waits,
	.in_epoll = epoll_waits,
};

static const struct layer_rule files[] = {
	LAYER_RULE(LAYER_LIBRARY, "*node_modules/*", "/usr/share/nodejs/*", "/usr/lib/nodejs/*",
		   "*/.yarn/*"),
	LAYER_RULE(LAYER_RUNTIME, "node:[!:]*", "internal/*.js"),
	{},
};

static const struct layer_rule modules[] = {
	LAYER_RULE(LAYER_INTERPRETER, "node", "nodejs", "libnode*", "libv8*"),
	LAYER_RULE(LAYER_RUNTIME, "libuv*"),
	LAYER_RULE(LAYER_LIBRARY, "*.node"),
	{},
};

static const struct layer_rule names[] = {
	/* The JVM has the first two as well. */
	LAYER_RULE(LAYER_TASK, "\\[GC]", "\\[compile]", "\\[regexp]", "\\[wasm]",
		   "(garbage collector)", "(program)", "(idle)", "RegExp:*"),
	/* What a program calls by name, though the engine holds it. */
	LAYER_RULE(LAYER_RUNTIME, "v8::internal::Builtin_*", "Builtins_Json*", "Builtins_Array*",
		   "Builtins_*Prototype*", "node::fs::*", "node::crypto::*", "uv_*"),
	LAYER_RULE(LAYER_INTERPRETER, "v8::*", "node::*", "Builtins_*", "Builtin:*",
		   "BytecodeHandler:*", "Stub:*"),
	{},
};

static const struct fatal_error fatal_errors[] = {
	{ "v8::internal::V8::FatalProcessOutOfMemory", "heap_exhausted",
	  .words = "ended when its runtime's heap was full" },
	{ "node::errors::TriggerUncaughtException", "uncaught_exception",
	  "ended with an exception that nothing caught. Where that was thrown is not on the stack "
	  "by then, but Node prints it to its standard error",
	  .is_unwound = true },
	{ "node::OnFatalError", .cause = "fatal_error" },
	{ "V8_Fatal", .cause = "fatal_error" },
	{},
};

const struct language javascript_language = {
	.waits = &waits,
	.files = files,
	.modules = modules,
	.names = names,
	.fatal_errors = fatal_errors,
};
