//! Memory for a job that will build a large state tree.
#![allow(unsafe_code)]

/// What a run of some 2,000 states takes.
#[cfg(target_env = "gnu")]
const ROOM_BYTES: usize = 24 << 20;

/// Has this thread's heap grow by huge pages once it passes 2 MiB, which spares a large run thousands of page faults.
/// The process then keeps freed memory, so this is for one that ends with its job.
pub fn grow_heap_by_huge_pages() {
    #[cfg(target_env = "gnu")]
    // SAFETY: `mallopt` takes no pointer, and the advice covers only whole pages of `room` and changes no contents.
    unsafe {
        // The room is to come from the heap, and to stay there when it is freed.
        for threshold in [libc::M_MMAP_THRESHOLD, libc::M_TRIM_THRESHOLD] {
            libc::mallopt(threshold, (ROOM_BYTES + (4 << 20)) as libc::c_int);
        }
        const HUGE_PAGE: usize = 2 << 20;
        let mut room = Vec::<u8>::with_capacity(ROOM_BYTES);
        let start = room.as_mut_ptr().add(room.as_ptr().align_offset(HUGE_PAGE));
        libc::madvise(start.cast(), ROOM_BYTES - HUGE_PAGE, libc::MADV_HUGEPAGE);
    }
}
