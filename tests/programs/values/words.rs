// Calls a function with a &str between two integers, one with a &str that finds one register left,
// and a closure.

include!("../black_box.rs");

#[inline(never)]
fn weigh(before: i8, word: &str, after: u64) -> u64 {
    word.bytes().map(u64::from).sum::<u64>() + after + before.unsigned_abs() as u64
}

#[allow(improper_ctypes_definitions)]
#[inline(never)]
extern "C" fn crowded(a: u8, b: u8, c: u8, d: u8, e: u8, word: &str, last: u8) -> u8 {
    a + b + c + d + e + word.len() as u8 + last
}

fn main() {
    for word in ["ab", "größe"] {
        black_box(weigh(black_box(-1), black_box(word), black_box(7)));
    }
    black_box(crowded(1, 2, 3, 4, 5, "six", 7));
    let base = black_box(5);
    let add = |left: i32, right: i32| base + left + right;
    black_box(add(6, 7));
}
