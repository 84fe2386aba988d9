// Nearly all of its time is in `churn`, which the compiler inlines into `run`.
#[inline(always)]
fn churn(mut state: u64, rounds: u64) -> u64 {
    for round in 0..rounds {
        state = (state ^ round).wrapping_mul(6364136223846793005).rotate_left(13);
    }
    state
}

#[inline(always)]
fn stir(state: u64, rounds: u64) -> u64 {
    (0..rounds / 20).fold(state, |state, round| (state ^ round).wrapping_mul(31).rotate_left(7))
}

#[inline(never)]
fn run(rounds: u64) -> u64 {
    stir(churn(1, rounds), rounds)
}

fn main() {
    println!("{}", run(black_box(100_000_000)));
}

include!("black_box.rs");
