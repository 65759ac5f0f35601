use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

/// A shared count, with which a script holds one request until others have arrived. It lets a test
/// force an order of events instead of hoping for it.
#[derive(Clone, Default)]
pub struct Latch(Arc<(Mutex<usize>, Condvar)>);

impl Latch {
    /// Adds one, and returns the count before that.
    pub fn arrive(&self) -> usize {
        let (count, changed) = &*self.0;
        let mut count = count.lock().unwrap();
        *count += 1;
        changed.notify_all();
        *count - 1
    }

    #[track_caller]
    pub fn wait_for(&self, wanted: usize) {
        let (count, changed) = &*self.0;
        let patience = Duration::from_secs(170);
        let waited = changed.wait_timeout_while(count.lock().unwrap(), patience, |n| *n < wanted);
        let reached = *waited.unwrap().0;
        assert!(reached >= wanted, "only {reached} of {wanted} arrived");
    }
}
