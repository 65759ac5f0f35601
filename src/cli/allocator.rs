//! Turns a template that eats memory, or a machine that has none left, into a clear refusal.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Write;

use groundplan::limits;

pub struct MeteredAllocator;

// SAFETY: every call is passed on to the system allocator unchanged, or ends the process.
unsafe impl GlobalAlloc for MeteredAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        metered(layout.size(), || unsafe { System.alloc(layout) })
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let growth = size.saturating_sub(layout.size());
        metered(growth, || unsafe { System.realloc(pointer, layout, size) })
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[inline]
fn metered(bytes: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    if let Some(template) = limits::charge_allocation(bytes) {
        refuse(&["error: `", &template, "` is over the limit on template memory\n"]);
    }
    let pointer = allocate();
    if pointer.is_null() {
        refuse(&["error: out of memory: the project is over this machine's limit\n"]);
    }
    pointer
}

/// An allocator must not unwind or allocate. Exiting is safe: the next command undoes a commit.
#[cold]
fn refuse(message: &[&str]) -> ! {
    for part in message {
        let _ = std::io::stderr().write_all(part.as_bytes());
    }
    std::process::exit(super::REFUSED.into())
}
