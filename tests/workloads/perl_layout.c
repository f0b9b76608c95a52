/* Prints the offsets and flags that Smolder assumes, as one Perl's own headers give them. */
#include <EXTERN.h>
#include <perl.h>

#define SHOW(name, value) printf("%s %ld\n", name, (long)(value))

int main(void)
{
	SHOW("INTERPRETER_OP", offsetof(PerlInterpreter, Iop));
	SHOW("INTERPRETER_STACK_TOP", offsetof(PerlInterpreter, Istack_sp));
	SHOW("INTERPRETER_STATEMENT", offsetof(PerlInterpreter, Icurcop));
	SHOW("INTERPRETER_STACKS", offsetof(PerlInterpreter, Icurstackinfo));
	SHOW("STACK_CONTEXTS", offsetof(PERL_SI, si_cxstack));
	SHOW("STACK_OUTER", offsetof(PERL_SI, si_prev));
	SHOW("STACK_TOP", offsetof(PERL_SI, si_cxix));
	SHOW("CONTEXT_SIZE", sizeof(PERL_CONTEXT));
	SHOW("CONTEXT_CALLER", offsetof(PERL_CONTEXT, blk_oldcop));
	SHOW("CONTEXT_RETURN", offsetof(PERL_CONTEXT, blk_sub.retop));
	SHOW("CONTEXT_RETURN", offsetof(PERL_CONTEXT, blk_eval.retop));
	SHOW("CONTEXT_SUB", offsetof(PERL_CONTEXT, blk_sub.cv));
	SHOW("STATEMENT_LINE", offsetof(COP, cop_line));
	SHOW("STATEMENT_FILE", offsetof(COP, cop_file));
	SHOW("OP_FUNCTION", offsetof(OP, op_ppaddr));
	SHOW("VALUE_DATA", offsetof(SV, sv_u));
	SHOW("SUB_PACKAGE", offsetof(XPVCV, xcv_stash));
	SHOW("SUB_START", offsetof(XPVCV, xcv_start_u));
	SHOW("SUB_GLOB", offsetof(XPVCV, xcv_gv_u));
	SHOW("SUB_FILE", offsetof(XPVCV, xcv_file));
	SHOW("SUB_FLAGS", offsetof(XPVCV, xcv_flags));
	SHOW("SUB_IS_NAMED", CVf_NAMED);
	SHOW("SUB_IS_XS", CVf_ISXSUB);
	SHOW("GLOB_NAME", offsetof(XPVGV, xiv_u));
	SHOW("GLOB_PACKAGE", offsetof(XPVGV, xnv_u));
	SHOW("PACKAGE_NAME", offsetof(struct xpvhv_with_aux, xhv_aux.xhv_name_u));
	SHOW("PACKAGE_NAME_COUNT", offsetof(struct xpvhv_with_aux, xhv_aux.xhv_name_count));
	SHOW("PACKAGE_IS_NAMED", SVf_OOK);
	SHOW("KEY_SIZE", offsetof(HEK, hek_len));
	SHOW("KEY_TEXT", offsetof(HEK, hek_key));
	SHOW("TYPE_SUB", CXt_SUB);
	SHOW("TYPE_EVAL", CXt_EVAL);
	SHOW("EVAL_IS_BLOCK", CXp_EVALBLOCK | CXp_TRY);
	SHOW("SUB_IS_FAKE", CXp_SUB_RE_FAKE);
	SHOW("TYPE_SORT", CXt_NULL);
	SHOW("TYPE_MASK", CXTYPEMASK);
	SHOW("VALUE_IS_REFERENCE", SVf_ROK);
	SHOW("VALUE_GLOB", SVt_PVGV);
	SHOW("VALUE_SUB", SVt_PVCV);
	SHOW("SLOTS_SUB", offsetof(GP, gp_cv));
	SHOW("KEY_IS_UTF8", HVhek_UTF8);
	printf("{ %d, %d, %d }\n", PERL_VERSION, OP_NEXTSTATE, OP_ENTERSUB);
	return 0;
}
