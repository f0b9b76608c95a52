/* Rust. */
#include "languages/language.h"

static const struct wait_rule futex_waits[] = {
	{ "::lock_contended", WAIT_LOCK },  { "::read_contended", WAIT_LOCK },
	{ "::write_contended", WAIT_LOCK }, { "RawMutex::lock_slow", WAIT_LOCK },
	{ "RawRwLock::lock_", WAIT_LOCK },  { "Condvar::wait", WAIT_IDLE },
	{ "thread::park", WAIT_IDLE },	    {},
};

static const struct wait_rules waits = {
	.in_futex = futex_waits,
};

static const struct layer_rule files[] = {
	LAYER_RULE(LAYER_RUNTIME, "/rustc/*", "/rust/deps/*", "*/rustlib/src/*", "library/*.rs"),
	LAYER_RULE(LAYER_LIBRARY, "*cargo/registry/*", "*cargo/git/*"),
	{},
};

static const struct layer_rule names[] = {
	LAYER_RULE(LAYER_RUNTIME, "core::*", "alloc::*", "hashbrown::*", "_ZN3std*", "_ZN4core*",
		   "_ZN5alloc*", "T as *", "F as *", "I as *", "&* as core::*", "i[0-9]* as *",
		   "u[0-9s]* as *", "f[0-9]* as *", "str as *"),
	/* A release build has no source files, so common crates are listed. */
	LAYER_RULE(LAYER_LIBRARY, "actix[_:]*", "axum::*", "crossbeam[_:]*", "futures[_:]*",
		   "h2::*", "hyper::*", "mio::*", "parking_lot[_:]*", "rayon[_:]*", "regex[_:]*",
		   "rustls::*", "serde[_:]*", "tokio[_:]*", "tonic::*", "tower[_:]*",
		   "tracing[_:]*"),
	{},
};

const struct language rust_language = {
	.waits = &waits,
	.files = files,
	.names = names,
};
