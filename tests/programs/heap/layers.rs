// Allocates only through Rust's library.
use std::collections::HashMap;

include!("../black_box.rs");

#[inline(never)]
fn make_list() {
    let mut numbers = Vec::new();
    for i in 0..black_box(100_000u64) {
        numbers.push(i);
    }
    black_box(numbers);
}

#[inline(never)]
fn make_index() {
    let mut names = HashMap::new();
    for i in 0..black_box(1000u64) {
        names.insert(i, Box::new([i; 40]));
    }
    black_box(names);
}

fn main() {
    make_list();
    make_index();
}
