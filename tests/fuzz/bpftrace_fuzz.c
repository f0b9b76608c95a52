#include "formats.h"

static const char sample[] = "Attaching 1 probe...\n\n"
			     "@usecs[\n    read+4\n    asm_exc_page_fault+9\n, \n"
			     "\t561cbe704175 main+12 (/srv/shop)\n, shop]: 7\n"
			     "@usecs[, , idle]: 1\n";

FUZZ_READER(sample)
