//! Spins under a closure in a thread of the standard library's.
use std::{hint::black_box, thread};

#[inline(never)]
fn leaf() -> u64 {
    (0..400_000_000u64).fold(0, |sum, n| sum ^ black_box(n))
}

#[inline(never)]
fn middle() -> u64 {
    black_box(leaf()) + 1
}

fn main() {
    black_box(thread::spawn(middle).join().unwrap());
}
