/* A library whose one function spins under unwind rules that are wrong, as hand-written assembly's
 * can be: they take the 1 that it pushes for its return address. */
__asm__(".text\n"
	".globl astray\n"
	".type astray, @function\n"
	"astray:\n"
	".cfi_startproc\n"
	"	push $1\n"
	"1:	dec %edi\n"
	"	jnz 1b\n"
	"	pop %rax\n"
	"	ret\n"
	".cfi_endproc\n"
	".size astray, . - astray\n");
