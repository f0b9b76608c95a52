package main

func tax(n int) int {
	return n % 7
}
