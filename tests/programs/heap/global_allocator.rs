// Rust on a global allocator that --cfg chooses. It prints that allocator's own tally: allocations,
// bytes, live objects and live bytes. With --cfg user, the allocator is that of a crate named chosen.
// With --cfg default it is Rust's own, and there is no tally.
#![allow(unexpected_cfgs, dead_code)]
use std::alloc::{GlobalAlloc, Layout, System};
use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

include!("../black_box.rs");

#[cfg(user)]
use chosen::TALLY;
#[cfg(not(user))]
pub static TALLY: [AtomicUsize; 4] =
    [AtomicUsize::new(0), AtomicUsize::new(0), AtomicUsize::new(0), AtomicUsize::new(0)];

fn allocated(size: usize) {
    for (figure, amount) in TALLY.iter().zip([1, size, 1, size]) {
        figure.fetch_add(amount, Relaxed);
    }
}

fn freed(size: usize) {
    TALLY[2].fetch_sub(1, Relaxed);
    TALLY[3].fetch_sub(size, Relaxed);
}

extern "C" {
    fn mi_malloc_aligned(size: usize, alignment: usize) -> *mut u8;
    fn mi_realloc_aligned(block: *mut u8, size: usize, alignment: usize) -> *mut u8;
    fn mi_free(block: *mut u8);
    fn dprintf(file: i32, format: *const u8, ...) -> i32;
    fn _exit(status: i32) -> !;
}

static mut ARENA: [u8; 64 << 20] = [0; 64 << 20];
static USED: AtomicUsize = AtomicUsize::new(0);

fn is_in_arena(layout: Layout) -> bool {
    cfg!(bump) || cfg!(mixed) && layout.size() < 4096
}

pub struct Chosen;

unsafe impl GlobalAlloc for Chosen {
    #[cfg_attr(apart, inline(never))]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        allocated(layout.size());
        if cfg!(mimalloc) {
            mi_malloc_aligned(layout.size(), layout.align())
        } else if is_in_arena(layout) {
            let free = (std::ptr::addr_of_mut!(ARENA) as *mut u8).add(USED.fetch_add(layout.size() + layout.align(), Relaxed));
            free.add(free.align_offset(layout.align()))
        } else {
            System.alloc(layout)
        }
    }

    #[cfg_attr(apart, inline(never))]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        freed(layout.size());
        if cfg!(mimalloc) {
            mi_free(block)
        } else if is_in_arena(layout) {
            block.write_volatile(0xdd)
        } else {
            System.dealloc(block, layout)
        }
    }

    #[cfg(mimalloc)]
    #[cfg_attr(apart, inline(never))]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        freed(layout.size());
        allocated(size);
        mi_realloc_aligned(block, size, layout.align())
    }
}

#[cfg(not(any(user, default)))]
#[global_allocator]
static ALLOCATOR: Chosen = Chosen;

#[repr(align(256))]
struct Wide([u8; 512]);

#[inline(never)]
fn work() {
    let mut words = HashMap::new();
    for number in 0..2000 {
        words.entry(format!("word {}", number % 700)).or_insert_with(Vec::new).push(number);
        drop(black_box(vec![0u8; number]));
        drop(black_box(Box::new(Wide([1; 512]))));
    }
    black_box(words);
    for _ in 0..100 {
        std::mem::forget(black_box(vec![1u8; 100_000]));
    }
}

fn main() {
    work();
    let [allocations, bytes, objects, live] = [0, 1, 2, 3].map(|figure| TALLY[figure].load(Relaxed));
    unsafe {
        dprintf(1, b"%zu %zu %zu %zu\n\0".as_ptr(), allocations, bytes, objects, live);
        _exit(0)
    }
}
