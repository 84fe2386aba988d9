// Panics that unwind through probed frames, run destructors and are caught, on two threads.
use std::panic;

const ROUNDS: u64 = 200;

include!("../black_box.rs");

struct Guard;

impl Drop for Guard {
    #[inline(always)]
    fn drop(&mut self) {
        black_box(clean_up());
    }
}

#[no_mangle]
#[inline(never)]
pub fn clean_up() -> u64 {
    black_box(7)
}

#[no_mangle]
#[inline(never)]
pub fn leaf(value: u64) -> u64 {
    black_box(value) + 1
}

#[no_mangle]
#[inline(never)]
pub fn fail_if_odd(value: u64) -> u64 {
    assert!(value % 2 == 0);
    value
}

#[no_mangle]
#[inline(never)]
pub fn guarded(value: u64) -> u64 {
    let _guard = Guard;
    fail_if_odd(value)
}

#[no_mangle]
#[inline(never)]
pub fn recover() -> u64 {
    let (mut sum, mut round) = (0, 0);
    while round < ROUNDS {
        sum += panic::catch_unwind(|| guarded(round)).unwrap_or(1);
        round = leaf(round);
    }
    sum
}

fn main() {
    panic::set_hook(Box::new(|_| {}));
    let other = std::thread::spawn(recover);
    println!("{} {}", recover(), other.join().unwrap());
    eprintln!("expect * guarded {}", 2 * ROUNDS);
    eprintln!("expect guarded fail_if_odd {}", 2 * ROUNDS);
    eprintln!("expect * clean_up {}", 2 * ROUNDS);
    eprintln!("expect recover leaf {}", 2 * ROUNDS);
}
