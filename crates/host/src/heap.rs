//! Advice to the allocator, for a whole process. Only glibc's takes any.
#![allow(unsafe_code)]

/// Has this thread's heap grow by huge pages once it passes 2 MiB, which spares a large state run thousands of
/// page faults. The process then keeps freed memory, so this is for one that ends with its job.
pub fn grow_by_huge_pages() {
    #[cfg(target_env = "gnu")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        // What a run of some 2,000 states takes. It is to come from the heap, and to stay there when it is freed.
        const ROOM: usize = 24 << 20;
        tune(&[(libc::M_MMAP_THRESHOLD, 28 << 20), (libc::M_TRIM_THRESHOLD, 28 << 20)]);
        let mut room = Vec::<u8>::with_capacity(ROOM);
        let start = room.as_mut_ptr().wrapping_add(room.as_ptr().align_offset(HUGE_PAGE));
        // SAFETY: the advice covers only whole pages of `room`, and changes no contents.
        unsafe { libc::madvise(start.cast(), ROOM - HUGE_PAGE, libc::MADV_HUGEPAGE) };
    }
}

/// Keeps freed memory until [`trim`]. Left alone, glibc returns the buffers of each chunk of a file to the kernel, and
/// faults them in again for the next. It also keeps a heap for each thread, of which it trims only the first in full.
pub fn keep_until_trimmed() {
    #[cfg(target_env = "gnu")]
    tune(&[(libc::M_ARENA_MAX, 1), (libc::M_MMAP_THRESHOLD, 4 << 20), (libc::M_TRIM_THRESHOLD, 16 << 20)]);
}

pub fn trim() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it releases only what has been freed, under the allocator's own lock.
    unsafe {
        libc::malloc_trim(0)
    };
}

#[cfg(target_env = "gnu")]
fn tune(settings: &[(libc::c_int, libc::c_int)]) {
    for &(parameter, value) in settings {
        // SAFETY: it takes no pointer, and only changes which way later requests are met.
        unsafe { libc::mallopt(parameter, value) };
    }
}
