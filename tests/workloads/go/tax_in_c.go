// With C linked in, Go's code is no longer at the start of .text.
package main

// __attribute__((noinline)) int tax_in_c(int n)
// {
//	for (volatile int i = 0; i < 1000; i++) {}
//	return n % 7;
// }
import "C"

func tax(n int) int {
	return int(C.tax_in_c(C.int(n)))
}
