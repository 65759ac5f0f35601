//! What a blueprint may cost. Past any of these the command is refused.

use std::cell::{Cell, RefCell};

pub const YAML_BYTES: u64 = 1 << 20;
/// Bytes that a YAML document may stand for once its aliases are expanded.
pub const YAML_EXPANDED_BYTES: usize = 4 << 20;
pub const YAML_DEPTH: usize = 64;
pub const FILES: usize = 100_000;
pub const OUTPUT_BYTES: u64 = 1 << 30;
/// Template instructions, beyond one per byte of source: for one file and for a whole render.
pub const TEMPLATE_STEPS: u64 = 2_000_000;
pub const RENDER_STEPS: u64 = 50_000_000;
/// Bytes that one template may allocate, beyond what its size explains.
const TEMPLATE_ALLOCATION: usize = 256 << 20;

thread_local! {
    static ALLOWANCE: Cell<Option<usize>> = const { Cell::new(None) };
    static TEMPLATE: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Runs a template under its allocation limit.
///
/// Counting steps is not enough: forty steps can double a string forty times. The engine has no
/// hook for that, so the program's allocator reports to [`charge_allocation`].
pub(crate) fn metered<T>(name: &str, source_bytes: usize, render: impl FnOnce() -> T) -> T {
    TEMPLATE.with_borrow_mut(|template| name.clone_into(template));
    ALLOWANCE.set(Some(TEMPLATE_ALLOCATION.saturating_add(source_bytes.saturating_mul(200))));
    let result = render();
    ALLOWANCE.set(None);
    result
}

/// Counts an allocation. Returns the name of the running template if that used up its limit.
#[inline]
pub fn charge_allocation(bytes: usize) -> Option<String> {
    let left = ALLOWANCE.get()?.checked_sub(bytes);
    ALLOWANCE.set(left);
    left.is_none().then(|| TEMPLATE.take())
}
