//! A library to preload, which makes the Nth call that writes to disk go wrong.
//!
//! `FAULT_AT` is N. `FAULT` is `once` (that call fails), `from` (so do all later ones) or `kill`.

use std::ffi::{c_char, c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};

const NO_SPACE: c_int = 28;
const CREATE: c_int = 0o100;

static CALLS: AtomicUsize = AtomicUsize::new(0);

unsafe extern "C" {
    fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void;
    fn __errno_location() -> *mut c_int;
    fn raise(signal: c_int) -> c_int;
}

fn fails() -> bool {
    let at: usize = std::env::var("FAULT_AT").unwrap().parse().unwrap();
    let (fault, call) = (std::env::var("FAULT").unwrap(), CALLS.fetch_add(1, Ordering::SeqCst));
    if call == at {
        eprintln!("fault injected");
        if fault == "kill" {
            unsafe { raise(9) };
        }
    }
    call == at || (call > at && fault != "once")
}

macro_rules! intercept {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty, if $writes:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            unsafe {
                if $writes && fails() {
                    *__errno_location() = NO_SPACE;
                    return -1;
                }
                let next = dlsym(-1isize as _, concat!(stringify!($name), "\0").as_ptr().cast());
                std::mem::transmute::<_, unsafe extern "C" fn($($type),*) -> $result>(next)($($argument),*)
            }
        }
    )*};
}

intercept! {
    open64(path: *const c_char, flags: c_int, mode: c_int) -> c_int, if flags & CREATE != 0;
    write(file: c_int, bytes: *const c_void, count: usize) -> isize, if file > 2;
    fdatasync(file: c_int) -> c_int, if true;
    fchmod(file: c_int, mode: c_int) -> c_int, if true;
    mkdir(path: *const c_char, mode: c_int) -> c_int, if true;
    rename(from: *const c_char, to: *const c_char) -> c_int, if true;
    symlink(target: *const c_char, path: *const c_char) -> c_int, if true;
    linkat(at: c_int, from: *const c_char, into: c_int, to: *const c_char, flags: c_int) -> c_int, if true;
    unlink(path: *const c_char) -> c_int, if true;
    unlinkat(folder: c_int, path: *const c_char, flags: c_int) -> c_int, if true;
}
