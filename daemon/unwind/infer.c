#include "unwind/infer.h"

#include "arch/instruction.h"
#include "arch/registers.h"

#define UNKNOWN	    (-1)
#define MAX_DEPTH   (INT32_MAX / 4)
#define LOOK_AHEAD  256 /* instructions */
#define MAX_PADDING 16	/* likewise */
#define NOWHERE	    UINT32_MAX

/* A frame before an instruction. Depths are in bytes below the SP that it was entered with.
 * All zeroes is a frame at its function's start. */
struct shape {
	int32_t sp;	  /* or UNKNOWN */
	int32_t fp;	  /* where FP points; 0 unless it is a frame pointer */
	int32_t saved_fp; /* 0 while the register holds the caller's value; UNKNOWN if lost */
	int32_t saved_extra, saved_link;
	bool is_root;
};

struct code_site {
	uint32_t offset;
	struct instruction instruction;
	struct shape shape;
	bool reached, starts_function, address_taken;
};

struct edge {
	uint32_t to;
	struct shape shape;
};

typedef VEC(struct edge) edge_vec;

struct control_flow {
	VEC(struct code_site) sites;
	edge_vec edges;
	/* Followed last: a call may never return, and then what comes next has another shape. */
	edge_vec returns;
	size_t next_return;
};

static int32_t *saved_slot(struct shape *shape, int reg)
{
	if (HAS_LINK_REGISTER && reg == REG_LINK)
		return &shape->saved_link;
	return reg == REG_FP ? &shape->saved_fp : reg == REG_EXTRA ? &shape->saved_extra : NULL;
}

static int32_t deeper(int32_t depth, int64_t by)
{
	return depth < 0 || depth + by < 0 || depth + by > MAX_DEPTH ? UNKNOWN : depth + by;
}

static void overwrite(struct shape *shape, int reg)
{
	int32_t *slot = saved_slot(shape, reg);

	if (slot && !*slot)
		*slot = UNKNOWN;
	if (reg == REG_FP)
		shape->fp = 0;
}

static void store(struct shape *shape, int reg, int32_t depth)
{
	int32_t *slot = saved_slot(shape, reg);

	if (slot && !*slot)
		*slot = depth;
}

static void load(struct shape *shape, int reg, int32_t depth)
{
	int32_t *slot = saved_slot(shape, reg);

	overwrite(shape, reg);
	if (slot && *slot > 0 && *slot == depth && slot != &shape->saved_link)
		*slot = 0;
}

static void pop(struct shape *shape, int reg)
{
	load(shape, reg, shape->sp);
	shape->sp = reg == REG_SP ? UNKNOWN : deeper(shape->sp, -8);
}

static void transfer(struct shape *shape, struct instruction instruction)
{
	for (int i = 0; i < 2; i++) {
		int32_t depth = deeper(shape->sp, -instruction.offset - 8 * i);

		(instruction.effect == EFFECT_STORE ? store : load)(shape, instruction.registers[i],
								    depth);
	}
	shape->sp = deeper(shape->sp, instruction.value);
}

static struct shape after(struct shape shape, struct instruction instruction)
{
	switch (instruction.effect) {
	case EFFECT_PUSH:
		shape.sp = deeper(shape.sp, 8);
		store(&shape, instruction.value, shape.sp);
		break;
	case EFFECT_STORE:
	case EFFECT_LOAD:
		transfer(&shape, instruction);
		break;
	case EFFECT_CALL:
		overwrite(&shape, REG_LINK);
		break;
	case EFFECT_LEAVE:
		shape.sp = shape.fp ?: UNKNOWN;
		pop(&shape, REG_FP);
		break;
	case EFFECT_POP:
		pop(&shape, instruction.value);
		break;
	case EFFECT_WRITE:
		overwrite(&shape, instruction.value);
		break;
	case EFFECT_GROW:
		shape.sp = deeper(shape.sp, instruction.value);
		break;
	case EFFECT_LOSE_SP:
		shape.sp = UNKNOWN;
		break;
	case EFFECT_SET_FP:
		overwrite(&shape, REG_FP);
		shape.fp = MAX(deeper(shape.sp, -(int64_t)instruction.value), 0);
		break;
	case EFFECT_SP_FROM_FP:
		shape.sp = deeper(shape.fp ?: UNKNOWN, -(int64_t)instruction.value);
		break;
	case EFFECT_CLEAR_FP:
		/* The ABI's mark of the outermost frame: no other may destroy its caller's FP. */
		shape.is_root |= !shape.saved_fp && !shape.sp;
		overwrite(&shape, REG_FP);
		break;
	default:
		break;
	}
	/* As compilers have it, a saved return address is used until its slot is given up. */
	if (shape.sp != UNKNOWN && shape.saved_link > shape.sp)
		shape.saved_link = 0;
	return shape;
}

static uint32_t site_at(const struct control_flow *flow, int64_t offset)
{
	size_t low = 0, high = flow->sites.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (flow->sites.items[middle].offset == offset)
			return middle;
		if (flow->sites.items[middle].offset < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return NOWHERE;
}

static uint32_t target_of(const struct control_flow *flow, const struct code_site *site)
{
	return site_at(flow, (int64_t)site->offset + site->instruction.value);
}

static bool ends_flow(enum effect effect)
{
	return effect == EFFECT_RETURN || effect == EFFECT_TRAP || effect == EFFECT_JUMP_INDIRECT ||
	       effect == EFFECT_SIGRETURN;
}

/* Runs on from an instruction, taking no branch, to where the shape is known or the way ends.
 * Returns that place, or NULL. If it is a jump, it is a tail call. */
static const struct code_site *look_ahead(const struct control_flow *flow, uint32_t at,
					  struct shape *shape)
{
	for (int i = 0; i < LOOK_AHEAD && at < flow->sites.count; i++) {
		const struct code_site *site = &flow->sites.items[at];
		enum effect effect = site->instruction.effect;

		if (site->starts_function || site->reached || ends_flow(effect))
			return site;
		*shape = after(*shape, site->instruction);
		at = effect == EFFECT_JUMP ? target_of(flow, site) : at + 1;
		if (effect == EFFECT_JUMP && at != NOWHERE && flow->sites.items[at].starts_function)
			return site;
	}
	return NULL;
}

/* Whether the code could be entered with this shape: it must not return from the wrong depth, or
 * join code that has another. */
static bool fits(const struct control_flow *flow, uint32_t at, struct shape shape)
{
	const struct code_site *site = look_ahead(flow, at, &shape);

	if (!site || site->starts_function || shape.sp == UNKNOWN)
		return true;
	if (site->reached)
		return site->shape.sp == shape.sp || site->shape.sp == UNKNOWN;
	return shape.sp == 0 || (site->instruction.effect != EFFECT_RETURN &&
				 site->instruction.effect != EFFECT_JUMP);
}

/* Gives shapes to the instructions that run on from an edge. */
static void follow(struct control_flow *flow, struct edge edge)
{
	struct shape shape = edge.shape;

	for (uint32_t at = edge.to; at < flow->sites.count && !flow->sites.items[at].reached;
	     at++) {
		struct code_site *site = &flow->sites.items[at];
		enum effect effect = site->instruction.effect;

		if (site->starts_function)
			shape = site->shape;
		site->reached = true;
		site->shape = shape;
		shape = after(shape, site->instruction);
		if (effect == EFFECT_JUMP || effect == EFFECT_BRANCH)
			vec_push(&flow->edges, (struct edge){ target_of(flow, site), shape });
		if (effect == EFFECT_CALL)
			vec_push(&flow->returns, (struct edge){ at + 1, shape });
		if (effect == EFFECT_CALL || effect == EFFECT_JUMP || ends_flow(effect))
			return;
	}
}

/* A function that has made a call has no return address left to save. */
static bool saves_link(const struct control_flow *flow, uint32_t at)
{
	struct shape fresh = {};

	look_ahead(flow, at, &fresh);
	return fresh.saved_link > 0;
}

/* Whether what follows a call looks like the start of another function. */
static bool never_returns(const struct control_flow *flow, struct edge edge)
{
	const struct code_site *sites = flow->sites.items;
	uint32_t next = edge.to;

	while (next + 1 < flow->sites.count && next - edge.to < MAX_PADDING &&
	       sites[next].instruction.effect == EFFECT_PADDING)
		next++;
	if (next >= flow->sites.count || sites[next].address_taken ||
	    (HAS_LINK_REGISTER && saves_link(flow, next)) ||
	    (next > edge.to && sites[next].instruction.effect == EFFECT_PUSH))
		return true;
	return !fits(flow, edge.to, edge.shape) && fits(flow, edge.to, (struct shape){});
}

static void follow_all(struct control_flow *flow, struct edge first)
{
	follow(flow, first);
	while (flow->edges.count || flow->next_return < flow->returns.count) {
		if (flow->edges.count) {
			follow(flow, vec_pop(&flow->edges));
			continue;
		}

		struct edge edge = flow->returns.items[flow->next_return++];

		if (!never_returns(flow, edge))
			follow(flow, edge);
	}
	flow->returns.count = flow->next_return = 0;
}

/* What no known path reaches is a function of its own if it saves registers. Otherwise it has the
 * shape of the code that it runs into, or is a case of the last switch. */
static struct shape guess_shape(const struct control_flow *flow, uint32_t at,
				struct shape at_switch)
{
	struct shape fresh = {};
	const struct code_site *joined = look_ahead(flow, at, &fresh);

	if (flow->sites.items[at].address_taken || fresh.saved_fp > 0 || fresh.saved_extra > 0 ||
	    fresh.saved_link > 0)
		return (struct shape){};
	if (joined && joined->reached && !joined->shape.is_root && fits(flow, at, joined->shape))
		return joined->shape;
	return !at_switch.is_root && fits(flow, at, at_switch) ? at_switch : (struct shape){};
}

static void follow_the_rest(struct control_flow *flow)
{
	struct shape at_switch = {};

	for (uint32_t at = 0; at < flow->sites.count; at++) {
		const struct code_site *site = &flow->sites.items[at];
		enum effect effect = site->instruction.effect;

		if (site->starts_function)
			at_switch = (struct shape){};
		if (!site->reached && effect != EFFECT_PADDING && effect != EFFECT_TRAP)
			follow_all(flow, (struct edge){ at, guess_shape(flow, at, at_switch) });
		if (effect == EFFECT_JUMP_INDIRECT && site->shape.sp)
			at_switch = site->shape;
	}
}

static void decode(struct control_flow *flow, const struct undescribed *piece)
{
	struct cursor code = piece->code;
	size_t next = 0;

	while (cursor_left(&code)) {
		uint64_t address = piece->address + cursor_offset(&code);
		struct code_site site = { .offset = cursor_offset(&code) };

		for (; next < piece->start_count && piece->starts[next] <= address; next++)
			site.starts_function = true;
		if (address == piece->entry)
			site.starts_function = site.shape.is_root = true;
		site.instruction = instruction_read(&code);
		/* Data among the code must not hide a known start. */
		if (next < piece->start_count &&
		    piece->starts[next] < piece->address + cursor_offset(&code))
			cursor_seek(&code, piece->starts[next] - piece->address);
		vec_push(&flow->sites, site);
	}
}

static void find_functions(struct control_flow *flow)
{
	vec_for_each(site, &flow->sites) {
		enum effect effect = site->instruction.effect;
		bool refers = effect == EFFECT_CALL || effect == EFFECT_TAKE_ADDRESS;
		uint32_t target =
			refers && site->instruction.value ? target_of(flow, site) : NOWHERE;

		if (target != NOWHERE && effect == EFFECT_CALL)
			flow->sites.items[target].starts_function = true;
		else if (target != NOWHERE)
			flow->sites.items[target].address_taken = true;
		/* One just after a call is for setjmp's second return, within a function. */
		if (effect == EFFECT_LANDING &&
		    (site == flow->sites.items || site[-1].instruction.effect != EFFECT_CALL))
			site->address_taken = true;
	}
}

static int16_t saved_in(const struct unwind_rule *rule, int32_t slot)
{
	if (slot <= 0)
		return saved_make(slot ? SAVED_LOST : SAVED_SAME, 0);
	return saved_in_frame(rule, -CALL_PUSHES - slot);
}

static struct unwind_rule rule_of(const struct shape *shape)
{
	/* A frame pointer at the top of the frame is there because SP may vary, on some path. With
	 * a link register, nearly every frame has one. */
	bool by_fp = shape->fp &&
		     (shape->sp == UNKNOWN || (!HAS_LINK_REGISTER && shape->fp == shape->saved_fp));

	if (shape->is_root || (!by_fp && shape->sp == UNKNOWN) || shape->saved_link == UNKNOWN)
		return (struct unwind_rule){ .kind = shape->is_root ? RULE_ROOT : RULE_NONE };

	struct unwind_rule rule =
		by_fp ? rule_at_depth(REG_FP, shape->fp) : rule_at_depth(REG_SP, shape->sp);

	rule.inferred = true;
	rule.fp = saved_in(&rule, shape->saved_fp);
	rule.extra = saved_in(&rule, shape->saved_extra);
	if (shape->saved_link)
		rule.ip = saved_in(&rule, shape->saved_link);
	return rule;
}

void infer_rows(const struct undescribed *piece, struct rule_rows *rows)
{
	struct control_flow flow = {};

	decode(&flow, piece);
	find_functions(&flow);
	for (uint32_t at = 0; at < flow.sites.count; at++) {
		if (flow.sites.items[at].starts_function)
			follow_all(&flow, (struct edge){ .to = at });
	}
	follow_the_rest(&flow);
	vec_for_each(site, &flow.sites) {
		uint64_t address = piece->address + site->offset;
		struct unwind_rule rule = rule_of(&site->shape);

		/* A handler returns to the trampoline's first byte, and is looked up one before. */
		if (site->instruction.effect == EFFECT_SIGRETURN)
			rule_rows_add_kind(rows, address - 1, RULE_SIGNAL);
		else if (site->reached)
			rule_rows_add(rows, address, &rule);
	}
	vec_free(&flow.sites);
	vec_free(&flow.edges);
	vec_free(&flow.returns);
}
