"""What the end-to-end tests, the guest tests and the benchmarks share."""
