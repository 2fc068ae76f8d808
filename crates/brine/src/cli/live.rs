//! The lines at the foot of a terminal that say how a job is getting on.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::{Mutex, MutexGuard};

/// A job that is done sooner draws nothing.
const DELAY: Duration = Duration::from_millis(300);
const FRAME: Duration = Duration::from_millis(100);
const USUAL_WIDTH: usize = 80;
/// For the spinner and the time.
const MARGIN: usize = 8;

/// A process has one terminal, on which its logger writes too.
static DRAWN: Mutex<Option<ProgressBar>> = Mutex::new(None);

fn drawn() -> MutexGuard<'static, Option<ProgressBar>> {
    DRAWN.lock()
}

/// Not if the output is piped, since a pager may then have the terminal.
pub fn is_possible() -> bool {
    io::stderr().is_terminal()
        && io::stdout().is_terminal()
        && std::env::var_os("TERM").is_some_and(|it| it != "dumb")
}

/// Takes the lines away while `write` writes to the terminal.
pub fn aside<T>(write: impl FnOnce() -> T) -> T {
    let bar = drawn().clone();
    match bar {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

/// Takes the lines away for good.
pub fn clear() {
    drawn().take().inspect(ProgressBar::finish_and_clear);
}

/// Text from a minion, which must not move the cursor or reorder a line.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_whitespace() { ' ' } else { c })
        .filter(|c| brine_value::is_printable(*c))
        .collect()
}

/// Standard output, written [`aside`].
pub struct Stdout;

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        aside(|| io::stdout().write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

/// Draws until it is dropped.
pub struct Live(Option<(mpsc::Sender<()>, JoinHandle<()>)>);

impl Live {
    pub fn start(lines: impl Fn() -> Vec<String> + Send + 'static) -> Self {
        let (running, ended) = mpsc::channel();
        let draw = move || {
            let goes_on = |pause| ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout);
            if !goes_on(DELAY) {
                return;
            }
            let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {msg}");
            let style = style.unwrap_or_else(|_| ProgressStyle::default_spinner()).tick_chars("-\\|/ ");
            let bar = ProgressBar::new_spinner().with_style(style).with_elapsed(DELAY);
            *drawn() = Some(bar.clone());
            while !bar.is_finished() {
                bar.set_message(fitted(&lines()));
                bar.tick();
                if !goes_on(FRAME) {
                    clear();
                }
            }
        };
        Self(thread::Builder::new().spawn(draw).ok().map(|thread| (running, thread)))
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        if let Some((running, thread)) = self.0.take() {
            drop(running);
            drop(thread.join());
        }
    }
}

fn fitted(lines: &[String]) -> String {
    let columns = rustix::termios::tcgetwinsize(io::stderr()).map_or(0, |size| usize::from(size.ws_col));
    let width = if columns == 0 { USUAL_WIDTH } else { columns }.saturating_sub(MARGIN);
    let fit = |line: &String| printable(line).chars().take(width).collect::<String>();
    lines.iter().map(fit).collect::<Vec<_>>().join("\n      ")
}
