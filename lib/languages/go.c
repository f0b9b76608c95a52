/* Go. */
#include "languages/language.h"

static const struct wait_rule futex_waits[] = {
	{ "runtime.lock2", WAIT_LOCK },
	{ "runtime.notesleep", WAIT_IDLE },
	{ "runtime.notetsleep", WAIT_IDLE },
	{},
};

static const struct wait_rules waits = {
	.in_futex = futex_waits,
};

static const struct layer_rule files[] = {
	LAYER_RULE(LAYER_RUNTIME, "*/golang.org/toolchain@*", "_cgo_gotypes.go"),
	LAYER_RULE(LAYER_LIBRARY, "*@v[0-9]*.[0-9]*/*"),
	{},
};

static const struct layer_rule names[] = {
	/* Even where "go install" has built it in the cache of modules. */
	LAYER_RULE(LAYER_OWN, "main.*"),
	LAYER_RULE(LAYER_TASK, "runtime.gcBgMarkWorker", "runtime.bgsweep", "runtime.bgscavenge",
		   "runtime.sysmon", "runtime.schedule"),
	LAYER_RULE(LAYER_RUNTIME, "archive[./]*", "bufio[./]*", "bytes[./]*", "cmp[./]*",
		   "compress[./]*", "container[./]*", "context[./]*", "crypto[./]*",
		   "database[./]*", "debug[./]*", "embed[./]*", "encoding[./]*", "errors[./]*",
		   "expvar[./]*", "flag[./]*", "fmt[./]*", "go/*", "hash[./]*", "html[./]*",
		   "image[./]*", "index[./]*", "internal[./]*", "io[./]*", "iter[./]*", "log[./]*",
		   "maps[./]*", "math[./]*", "mime[./]*", "net[./]*", "os[./]*", "path[./]*",
		   "plugin[./]*", "reflect[./]*", "regexp[./]*", "runtime[./]*", "slices[./]*",
		   "sort[./]*", "strconv[./]*", "strings[./]*", "sync[./]*", "syscall[./]*",
		   "testing[./]*", "text[./]*", "time[./]*", "unicode[./]*", "unique[./]*",
		   "weak[./]*", "vendor/*", "type:*", "type..*", "go:*", "aeshashbody", "cmpbody",
		   "countbody", "indexbytebody", "indexbody", "memeqbody", "gcWriteBarrier*",
		   "gogo", "gosave_*", "callRet", "setg_gcc", "crosscall*", "x_cgo_*", "_cgo_*",
		   "threadentry"),
	/* For a profile that has no files. */
	LAYER_RULE(LAYER_LIBRARY, "golang.org/x/*", "google.golang.org/*", "go.opentelemetry.io/*",
		   "go.uber.org/*", "gopkg.in/*"),
	{},
};

static const struct fatal_error fatal_errors[] = {
	{ "runtime.fatalpanic", "panic", .words = "ended with a panic that nothing recovered" },
	{ "runtime.fatalthrow", "fatal_error", .words = "ended with a fatal error of its runtime" },
	{ "runtime.sighandler", CAUSE_FATAL_SIGNAL,
	  "ended on a signal that its runtime could not handle", .is_handler = true },
	{},
};

const struct language go_language = {
	.waits = &waits,
	.files = files,
	.names = names,
	.fatal_errors = fatal_errors,
};
