mod shop {
    #[inline(never)]
    pub fn weigh(count: u32) {
        println!("{}", count);
    }
}

fn main() {
    for count in 0..4 {
        shop::weigh(count);
    }
}
