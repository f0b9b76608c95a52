/* Turns the names that the C# compiler gives its own types and methods back into the source's.
 *
 *   Cart/<TotalAsync>d__3::MoveNext          Cart.TotalAsync
 *   Cart/<>c__DisplayClass5_0::<Total>b__1   Cart.Total.<lambda>
 *   Cart::<Total>g__Round|5_0                Cart.Total.Round
 *   Program::<Main>$                         Program.Main
 *   List`1::Add                              List.Add
 *
 * The numbers in those change whenever a member is added to the class, so none is kept. */
#pragma once

#include "base/buf.h"

struct dotnet_spelling {
	struct buf name;
	uint32_t twin;	   /* from what the name leaves out, and stays the same between builds */
	bool is_resumable; /* the body of an async method or an iterator */
};

/* Call them in order: for the namespace, for each type from the outermost, and for the method.
 * `earlier` is how many of the same name come before it in the type that holds it. */
void dotnet_spell_namespace(struct dotnet_spelling *spelling, const char *name);
void dotnet_spell_type(struct dotnet_spelling *spelling, const char *name, uint32_t earlier);
void dotnet_spell_method(struct dotnet_spelling *spelling, const char *name, uint32_t earlier);

/* For a method that the program made as it ran, such as lambda_method12. */
void dotnet_spell_dynamic(struct dotnet_spelling *spelling, const char *name);

/* How much of a state machine's name its method's overloads share; 0 for any other type. */
size_t dotnet_state_machine_stem(const char *name);
