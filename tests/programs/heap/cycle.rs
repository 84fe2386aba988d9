// Loses eleven cycles and a forgotten vector. A hash table, which is known only by a pointer to its
// middle, stays reachable.
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Mutex;

include!("../black_box.rs");

static NAMES: Mutex<Option<HashMap<u64, String>>> = Mutex::new(None);

struct Node {
    next: RefCell<Option<Rc<Node>>>,
    _payload: Vec<u8>,
}

#[inline(never)]
fn cycle() {
    let node = Rc::new(Node { next: RefCell::new(None), _payload: vec![1; 1000] });
    *node.next.borrow_mut() = Some(node.clone());
    black_box(&node);
}

fn main() {
    *NAMES.lock().unwrap() = Some((0..1000).map(|i| (i, format!("name {i}"))).collect());
    (0..10).for_each(|_| cycle());
    std::thread::spawn(|| {
        cycle();
        std::mem::forget(black_box(vec![0u8; 777]));
    })
    .join()
    .unwrap();
}
