//! What a binary with glibc linked into it must do to be safe on any distribution.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int};

unsafe extern "C" {
    fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
}

/// Left to `nsswitch.conf`, glibc would load the host's modules, and with them a second C library of another version.
/// `files` and `dns` are part of glibc itself from 2.34. Accounts come from `getent`, which does use those modules.
pub fn load_no_nss_modules() {
    for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
        // SAFETY: both strings are static, and no other thread has started.
        unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
    }
}
