// Calls a function with a &str between two integers.
use std::hint::black_box;

#[inline(never)]
fn weigh(before: i8, word: &str, after: u64) -> u64 {
    word.bytes().map(u64::from).sum::<u64>() + after + before.unsigned_abs() as u64
}

fn main() {
    for word in ["ab", "größe"] {
        black_box(weigh(black_box(-1), black_box(word), black_box(7)));
    }
}
