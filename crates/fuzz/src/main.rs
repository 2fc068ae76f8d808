//! `brine-fuzz TARGET CORPUS [FLAG...]` adds the target's seeds to the corpus, and hands over to libFuzzer.

use std::ffi::{CString, c_char, c_int};
use std::sync::OnceLock;

use brine_fuzz::{TARGETS, Target};

static CHOSEN: OnceLock<&Target> = OnceLock::new();

#[expect(unsafe_code, reason = "libFuzzer's interface is C")]
fn main() {
    type Callback = extern "C" fn(*const u8, usize) -> c_int;
    unsafe extern "C" {
        fn LLVMFuzzerRunDriver(count: *mut c_int, words: *mut *mut *mut c_char, run: Callback) -> c_int;
    }
    extern "C" fn run(bytes: *const u8, length: usize) -> c_int {
        // SAFETY: libFuzzer lends that many bytes for the call.
        (CHOSEN.wait().run)(unsafe { std::slice::from_raw_parts(bytes, length) });
        0
    }

    // A runtime would catch the panic of one of its tasks.
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("{panic}");
        std::process::abort();
    }));
    let words: Vec<String> = std::env::args().skip(1).collect();
    let target =
        CHOSEN.get_or_init(|| TARGETS.iter().find(|it| it.name == words[0]).expect("a known target"));
    if std::path::Path::new(&words[1]).is_dir() {
        for (number, seed) in (target.seeds)().iter().enumerate() {
            std::fs::write(format!("{}/seed-{number}", words[1]), seed).expect("a writable corpus");
        }
    }
    let mut words: Vec<_> = words.into_iter().map(|word| CString::new(word).unwrap().into_raw()).collect();
    // SAFETY: the words are C strings that are never freed.
    std::process::exit(unsafe {
        LLVMFuzzerRunDriver(&mut (words.len() as c_int), &mut words.as_mut_ptr(), run)
    });
}
