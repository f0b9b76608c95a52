/* Looks like a V8 of a version that is yet to come, and spins for a while. */
#include <time.h>

int future_major __asm__("_ZN2v88internal7Version6major_E") = 99;
int future_minor __asm__("_ZN2v88internal7Version6minor_E") = 1;
int v8dbg_TaggedSize = 8;

__asm__(".pushsection .text; .fill 600000, 1, 0xcc; .popsection");

int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 5)
		continue;
	return 0;
}
