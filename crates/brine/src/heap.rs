//! A minion's heap: roomy while it works, and given back once it is idle. Only glibc's allocator takes such advice.
#![allow(unsafe_code)]

use std::time::Duration;

use brine_minion::{Duty, Post};
use tokio::time::sleep;

/// Longer than a job's thread outlives it.
const SETTLING: Duration = Duration::from_secs(2);

pub const TRIMMING: Duty = Duty { name: "heap", run: |post, _| Box::pin(trim_after_jobs(post)) };

/// Left alone, glibc returns the buffers of each chunk of a file to the kernel, and faults them in again for the next.
/// It also keeps a heap for each thread, of which it trims only the first in full.
pub fn prepare() {
    #[cfg(target_env = "gnu")]
    for (parameter, value) in
        [(libc::M_ARENA_MAX, 1), (libc::M_MMAP_THRESHOLD, 4 << 20), (libc::M_TRIM_THRESHOLD, 16 << 20)]
    {
        // SAFETY: it takes no pointer, and no other thread has started.
        unsafe { libc::mallopt(parameter, value) };
    }
}

async fn trim_after_jobs(post: Post) {
    post.connected().await;
    loop {
        sleep(SETTLING).await;
        #[cfg(target_env = "gnu")]
        // SAFETY: it releases only what has been freed, under the allocator's own lock.
        unsafe {
            libc::malloc_trim(0)
        };
        post.jobs_changed().await;
    }
}
