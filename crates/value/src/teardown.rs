//! Frees nested containers without unbounded recursion: a loop in a template can nest a million.

use std::any::Any;
use std::cell::{Cell, RefCell};

const MAX_RECURSION: usize = 64;

thread_local! {
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    static DEFERRED: RefCell<Vec<Box<dyn Any>>> = const { RefCell::new(Vec::new()) };
}

pub(crate) fn release<T: 'static>(contents: T) {
    let depth = DEPTH.get();
    if depth >= MAX_RECURSION {
        // This fails only while the thread exits, and the contents are then dropped in place.
        let _ = DEFERRED.try_with(|deferred| deferred.borrow_mut().push(Box::new(contents)));
        return;
    }
    DEPTH.set(depth + 1);
    drop(contents);
    if depth == 0 {
        while let Ok(Some(next)) = DEFERRED.try_with(|deferred| deferred.borrow_mut().pop()) {
            drop(next);
        }
    }
    DEPTH.set(depth);
}
