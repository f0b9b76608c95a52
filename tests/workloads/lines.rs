// Functions that are inlined two levels deep, with work on several lines of each.
use std::hint::black_box;

#[inline(always)]
fn round(cents: u64) -> u64 {
    let tens = black_box(cents) / 10;
    black_box(tens) * 10
}

#[inline(always)]
fn tax(cents: u64) -> u64 {
    let due = round(cents / 5);
    round(due + cents)
}

#[inline(never)]
fn total(items: &[u64]) -> u64 {
    let mut sum = 0;
    for &cents in items {
        sum += tax(cents);
    }
    round(sum)
}

fn main() {
    black_box(total(black_box(&[1, 2, 3])));
}
