/* Spells the JVM's classes and methods alike in every run of a program, whether they were read
 * from a live process or from a recording. */
#pragma once

#include "base/buf.h"

/* How much of a class's name is the same in every run. It is all of it, but for a generated one. */
size_t jvm_stable_length(const char *name);

/* Adds a class's name, given in the VM's own form, without the parts that differ between runs. */
void jvm_add_class_name(struct buf *out, const char *name);

/* Takes the compiler's numbers out of the name of a lambda's body: lambda$total$3 from javac, or
 * total$lambda$3 from Kotlin. Returns the last of them, or -1 for any other method. */
int64_t jvm_unnumber_lambda(char *name);

/* The VM writes a character beyond the first plane as two surrogates, of three bytes each. This
 * makes UTF-8 of them, in place. */
void jvm_join_surrogates(char *text);

/* The `twin` of an overloaded method, from a signature such as "(I)V". Never 0. */
uint32_t jvm_hash_signature(const char *signature);
