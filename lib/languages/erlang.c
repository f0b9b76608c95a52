/* Erlang and Elixir. A module's file is as its compiler was given it, and seldom says whose it is.
 * So OTP's modules, Elixir's and the common packages' are known by their names. */
#include "languages/language.h"

#define IN(module)    module ":*/[0-9]*"
#define UNDER(module) module ".*/[0-9]*"

static const struct wait_rule futex_waits[] = {
	{ "erts_proc_lock_failed", WAIT_LOCK },	  { "ethr_rwmutex_rlock", WAIT_LOCK },
	{ "ethr_rwmutex_rwlock", WAIT_LOCK },	  { "ethr_mutex_lock_wait", WAIT_LOCK },
	{ "erts_thr_progress_block", WAIT_LOCK }, {},
};

/* The virtual machine, and the helpers that it starts. */
#define PROGRAMS "beam.smp", "erl_child_setup", "inet_gethost", "cpu_sup", "memsup"

/* Its main thread sleeps for ever, and another reads its signals from a pipe. */
static const char *const listeners[] = { PROGRAMS, NULL };

static const struct wait_rules waits = { .in_futex = futex_waits, .listeners = listeners };

static const struct layer_rule files[] = {
	LAYER_RULE(LAYER_LIBRARY, "*deps/*.erl", "*deps/*.ex"),
	{},
};

static const struct layer_rule modules[] = {
	LAYER_RULE(LAYER_INTERPRETER, PROGRAMS),
	{},
};

static const struct layer_rule names[] = {
	/* The virtual machine's own modules, and the kernel application's. */
	LAYER_RULE(LAYER_RUNTIME, IN("erlang"), IN("erts_*"), IN("erl_*"), IN("prim_*"), IN("init"),
		   IN("atomics"), IN("counters"), IN("persistent_term"), IN("zlib"), IN("socket*"),
		   IN("application"), IN("application_*"), IN("code"), IN("code_server"),
		   IN("disk_log*"), IN("dist_util"), IN("erpc"), IN("error_handler"),
		   IN("error_logger"), IN("file"), IN("file_server"), IN("file_io_server"),
		   IN("raw_file_io*"), IN("gen"), IN("gen_event"), IN("gen_fsm"), IN("gen_sctp"),
		   IN("gen_server"), IN("gen_statem"), IN("gen_tcp*"), IN("gen_udp*"), IN("global"),
		   IN("group"), IN("inet*"), IN("kernel*"), IN("logger*"), IN("net"), IN("net_*"),
		   IN("os"), IN("pg"), IN("rpc"), IN("standard_error"), IN("user"), IN("user_drv")),
	/* stdlib. */
	LAYER_RULE(LAYER_RUNTIME, IN("array"), IN("base64"), IN("beam_*"), IN("binary"), IN("c"),
		   IN("calendar"), IN("dets*"), IN("dict"), IN("digraph*"), IN("epp"),
		   IN("escript"), IN("ets"), IN("filelib"), IN("filename"), IN("gb_*"), IN("io"),
		   IN("io_lib*"), IN("json"), IN("lists"), IN("maps"), IN("math"), IN("orddict"),
		   IN("ordsets"), IN("proc_lib"), IN("proplists"), IN("qlc*"), IN("queue"),
		   IN("rand"), IN("re"), IN("sets"), IN("shell"), IN("sofs"), IN("string"),
		   IN("supervisor*"), IN("sys"), IN("timer"), IN("unicode*"), IN("uri_string"),
		   IN("zip")),
	/* OTP's other applications. */
	LAYER_RULE(LAYER_RUNTIME, IN("asn1*"), IN("compile"), IN("cerl*"), IN("v3_*"),
		   IN("sys_core*"), IN("crypto"), IN("http_*"), IN("httpc*"), IN("httpd*"),
		   IN("mod_alias"), IN("mod_esi"), IN("mod_get"), IN("mod_head"), IN("mod_log"),
		   IN("mnesia*"), IN("public_key"), IN("pubkey_*"), IN("ssh*"), IN("ssl*"),
		   IN("tls_*"), IN("dtls_*"), IN("xmerl*")),
	LAYER_RULE(LAYER_RUNTIME, IN("elixir*"), UNDER("Access"), UNDER("Agent"),
		   UNDER("Application"), UNDER("Base"), UNDER("Calendar"), UNDER("Code"),
		   UNDER("Collectable"), UNDER("Date"), UNDER("DateTime"),
		   UNDER("DynamicSupervisor"), UNDER("Enum"), UNDER("Enumerable"),
		   UNDER("Exception"), UNDER("File"), UNDER("Float"), UNDER("GenServer"),
		   UNDER("IO"), UNDER("Inspect"), UNDER("Integer"), UNDER("JSON"), UNDER("Kernel"),
		   UNDER("Keyword"), UNDER("List"), UNDER("Logger"), UNDER("Macro"), UNDER("Map"),
		   UNDER("MapSet"), UNDER("Mix"), UNDER("Module"), UNDER("NaiveDateTime"),
		   UNDER("Path"), UNDER("Process"), UNDER("Range"), UNDER("Regex"),
		   UNDER("Registry"), UNDER("Stream"), UNDER("String"), UNDER("Supervisor"),
		   UNDER("System"), UNDER("Task"), UNDER("Time"), UNDER("URI")),
	LAYER_RULE(LAYER_LIBRARY, IN("cow*"), IN("epgsql*"), IN("gun*"), IN("hackney*"),
		   IN("jiffy"), IN("jsx*"), IN("lager*"), IN("mochi*"), IN("poolboy*"),
		   IN("ranch*"), IN("telemetry*"), UNDER("Absinthe"), UNDER("Bandit"),
		   UNDER("Broadway"), UNDER("DBConnection"), UNDER("Decimal"), UNDER("Ecto"),
		   UNDER("Finch"), UNDER("GenStage"), UNDER("Jason"), UNDER("Mint"), UNDER("MyXQL"),
		   UNDER("Oban"), UNDER("Phoenix"), UNDER("Plug"), UNDER("Postgrex"),
		   UNDER("Redix"), UNDER("Req"), UNDER("ThousandIsland")),
	LAYER_RULE(LAYER_TASK, "\\[scheduler]"),
	{},
};

const struct language erlang_language = {
	.waits = &waits,
	.files = files,
	.modules = modules,
	.names = names,
};
