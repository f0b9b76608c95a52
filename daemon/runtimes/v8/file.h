/* Recognises V8 in an executable or a library, and learns the layout of its objects there. */
#pragma once

#include "base/buf.h"
#include "bpf/runtimes/v8/layout.h"
#include "runtimes/runtime.h"

/* What V8 does not publish, and differs between its versions. */
struct v8_version {
	uint32_t major, minor;
	uint32_t node;
	uint32_t scope_flags;	 /* the offset of a ScopeInfo's flags, as 32 bits */
	uint32_t scope_position; /* of its start in the source; 0 if that follows its names */
	uint32_t code_deoptimization, code_positions;
	uint32_t stream_code;	     /* an InstructionStream's Code; 0 where they are one object */
	uint32_t position_flags;     /* how many low bits of an offset in a table of positions */
	uint32_t bytecode_positions; /* the offset of that table in a BytecodeArray */
	bool maglev_has_exits_only;  /* and no table */
};

/* Offsets of members and types of objects, beyond those that BPF needs. */
struct v8_constants {
	uint32_t shared_scope, scope_type, scope_first_variable, scope_locals;
	uint32_t uncompiled_name, uncompiled_position;
	uint32_t script_source, script_name;
	uint32_t string_length, string_characters, string_resource, string_first, string_second;
	uint32_t string_actual, string_offset;
	uint32_t array_length, array_data;
	uint32_t bytecode_type, bytecode_data, interpreter_data_type;
	uint32_t code_type, code_size, stream_type, stream_start;
	uint32_t wrapper_type, wrapper_shared;
	uint32_t inlined_literals, inlined_positions, inlined_into; /* indexes */
};

#define V8_OPERAND_SCALES 3

struct v8_file {
	struct v8_description description;
	struct v8_constants constants;
	struct v8_version version; /* the nearest that is known */
	/* By opcode: alone, and after the prefixes for wide operands. All 0 if not found. */
	uint8_t bytecode_sizes[V8_OPERAND_SCALES][UINT8_MAX + 1];
	char title[32]; /* "V8 14.6 (Node 26)" */
	bool tested;	/* the tests cover its release */
	bool trusted;	/* they do, or its layout has held in a process */
};

/* The runtime's recognise(), whose `data` is a v8_file. */
enum recognition v8_recognise(Elf *elf, int fd, const char *path, void *data, struct buf *note);
