#include "formats.h"

static const char sample[] = "# note\n"
			     "main;parse;read_[k] 12\n"
			     "main;parse;;x_[i] 1.5e1\r\n"
			     "no weight\n"
			     "main\t3";

FUZZ_READER(sample)
