// Hides a value from the optimizer. The standard black_box is newer than Debian's compiler.
#[inline(always)]
pub fn black_box<T>(value: T) -> T {
    let copy = unsafe { std::ptr::read_volatile(&value) };
    std::mem::forget(value);
    copy
}
