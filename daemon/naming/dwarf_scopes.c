#include "naming/dwarf_scopes.h"

#include <dwarf.h>

#include "base/text.h"
#include "binary/demangle.h"

#define MAX_NESTING    64
#define MAX_REFERENCES 8

struct lambda_type {
	int line, column;
	size_t member;
};

typedef VEC(struct lambda_type) lambda_vec;

static bool is_class(int tag)
{
	return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

static bool is_lambda(Dwarf_Die *type)
{
	Dwarf_Die member;

	if (dwarf_diename(type) || dwarf_child(type, &member) != 0)
		return false;
	do {
		if (text_after(dwarf_diename(&member) ?: "", "operator()"))
			return true;
	} while (dwarf_siblingof(&member, &member) == 0);
	return false;
}

static int in_source_order(const void *left, const void *right)
{
	const struct lambda_type *a = left, *b = right;

	return COMPARE(a->line, b->line)	     ?:
		       COMPARE(a->column, b->column) ?:
						       COMPARE(a->member, b->member);
}

static void read_scope(struct dwarf_scopes *scopes, Dwarf_Die *scope, int nesting);

/* A block is no scope of its own, so what it holds belongs to `scope`. */
static void read_members(struct dwarf_scopes *scopes, Dwarf_Die *scope, Dwarf_Die *holder,
			 lambda_vec *lambdas, int nesting)
{
	Dwarf_Die die;

	if (nesting > MAX_NESTING || dwarf_child(holder, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_lexical_block)
			read_members(scopes, scope, &die, lambdas, nesting + 1);
		if (tag != DW_TAG_subprogram && tag != DW_TAG_namespace && !is_class(tag))
			continue;
		if (is_class(tag) && is_lambda(&die)) {
			struct lambda_type *lambda =
				vec_push(lambdas, { .member = scopes->members.count });

			dwarf_decl_line(&die, &lambda->line);
			dwarf_decl_column(&die, &lambda->column);
		}
		map_insert(&scopes->index, (uintptr_t)die.addr, NULL)->value =
			scopes->members.count;
		vec_push(&scopes->members, { .parent = *scope });
		read_scope(scopes, &die, nesting + 1);
	} while (dwarf_siblingof(&die, &die) == 0);
}

static void read_scope(struct dwarf_scopes *scopes, Dwarf_Die *scope, int nesting)
{
	AUTO_FREE lambda_vec lambdas = {};

	read_members(scopes, scope, scope, &lambdas, nesting);
	vec_sort(&lambdas, in_source_order);
	for (size_t i = 0; i < lambdas.count; i++)
		scopes->members.items[lambdas.items[i].member].lambda = i + 1;
}

/* dwz's shared units do not say what their language is. */
static bool may_be_cxx(Dwarf_Die *unit)
{
	int language = dwarf_srclang(unit);

	return language != DW_LANG_C && language != DW_LANG_C89 && language != DW_LANG_C99 &&
	       language != DW_LANG_C11 && language != DW_LANG_Go;
}

static bool find_member(struct dwarf_scopes *scopes, Dwarf_Die *die, struct scope_member *ret)
{
	const struct map_entry *entry;
	Dwarf_Die unit;
	bool added;

	if (!dwarf_diecu(die, &unit, NULL, NULL) || unit.addr == die->addr)
		return false;
	map_insert(&scopes->index, (uintptr_t)unit.addr, &added);
	if (added && may_be_cxx(&unit))
		read_scope(scopes, &unit, 0);
	entry = map_find(&scopes->index, (uintptr_t)die->addr);
	if (entry)
		*ret = scopes->members.items[entry->value];
	return entry;
}

/* The entry that stands inside the scope, as against one that only defines or instantiates it. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
	Dwarf_Attribute attribute;

	for (int i = 0;
	     i < MAX_REFERENCES && (dwarf_attr(&die, DW_AT_abstract_origin, &attribute) ||
				    dwarf_attr(&die, DW_AT_specification, &attribute));
	     i++)
		dwarf_formref_die(&attribute, &die);
	return die;
}

static const char *text_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* A linkage name that is not mangled is an alias, such as glibc's __GI_memcpy. */
static const char *mangled_name(Dwarf_Die *die)
{
	const char *name =
		text_of(die, DW_AT_linkage_name) ?: text_of(die, DW_AT_MIPS_linkage_name);

	return name && (text_after(name, "_Z") || text_after(name, "_R")) ? name : NULL;
}

static void write_name(struct dwarf_scopes *scopes, Dwarf_Die die, int nesting, struct buf *out)
{
	int tag = dwarf_tag(&die);
	const char *name = tag == DW_TAG_subprogram ? mangled_name(&die) : NULL;
	struct scope_member member = {};

	if (name) {
		demangle(name, out);
		return;
	}
	name = text_of(&die, DW_AT_name);
	die = declaration_of(die);
	/* An exported function with no mangled name is extern "C", and so in no namespace. */
	if (nesting < MAX_NESTING && find_member(scopes, &die, &member) &&
	    !(dwarf_hasattr(&die, DW_AT_external) &&
	      dwarf_tag(&member.parent) == DW_TAG_namespace)) {
		int outer = dwarf_tag(&member.parent);

		if (outer == DW_TAG_subprogram || outer == DW_TAG_namespace || is_class(outer))
			write_name(scopes, member.parent, nesting + 1, out);
	}
	if (out->size)
		buf_add_text(out, "::");
	if (name)
		buf_add(out, name, strnlen(name, 8 * NAME_MAX_LENGTH));
	else if (member.lambda)
		buf_printf(out, "{lambda#%u}", member.lambda);
	else
		buf_add_text(out,
			     tag == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed type}");
}

void dwarf_function_name(struct dwarf_scopes *scopes, Dwarf_Die *function, struct buf *out)
{
	const char *mangled = mangled_name(function);
	AUTO(buf) struct buf full = {};

	if (!mangled && text_of(function, DW_AT_name))
		write_name(scopes, *function, 0, &full);
	demangle(mangled ?: buf_text(&full), out);
}

void dwarf_scopes_free(struct dwarf_scopes *scopes)
{
	map_free(&scopes->index);
	vec_free(&scopes->members);
}
