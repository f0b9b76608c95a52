#include "formats.h"

static const char sample[] = "Sampling at 49 Hertz of all threads\n\n"
			     "    #0  0xffffffff81000010 schedule+0x10\n    --\n    b'main'\n"
			     "    -                shop (812)\n        12\n\n";

FUZZ_READER(sample)
