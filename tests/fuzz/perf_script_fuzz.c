#include "formats.h"

static const char sample[] =
	"# header\n"
	"a b 12   345/346   [001] U  10.000001:       1000 cpu-clock:u: \n"
	"\tffffffff81000000 read+0x1 ([kernel.kallsyms])\n"
	"\t10 f<(E)0>::g (inlined)\n"
	"\t10 [unknown] (/a b/c (deleted))\n"
	"  a.c:1 (inlined)\n"
	"\n"
	"  dd 0 [002] 10.5: 1000 cpu-clock:u:            401234 copy (/bin/dd)\n"
	"dd 7 11.0: 5 cpu/cycles/P:\n";

FUZZ_READER(sample)
