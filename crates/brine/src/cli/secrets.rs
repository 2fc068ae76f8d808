//! Passwords, from the terminal and on the command line.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;

use brine_value::{Error, Result};
use rustix::termios::{self, LocalModes, OptionalActions};

/// Where `/proc/PID/stat` has the address of the arguments, counting from the field after the name.
const ARGUMENTS_FIELD: usize = 45;

/// Reads a line from standard input, which a terminal does not show.
pub fn ask(prompt: &str) -> Result<String> {
    let (input, mut line) = (io::stdin(), String::new());
    let set = |modes: &termios::Termios| _ = termios::tcsetattr(&input, OptionalActions::Flush, modes);
    let usual = termios::tcgetattr(&input).ok();
    if let Some(mut quiet) = usual.clone() {
        quiet.local_modes = (quiet.local_modes - LocalModes::ECHO) | LocalModes::ECHONL;
        set(&quiet);
    }
    eprint!("{prompt}");
    let read = input.read_line(&mut line);
    usual.inspect(set);
    read.map_err(|cause| Error::io("read the password", cause))?;
    Ok(line.trim_end_matches(['\r', '\n']).into())
}

/// Blanks a secret in this process's arguments, which any account can read in a process list.
pub fn hide(secret: &str) {
    if let Err(cause) = overwrite(secret.as_bytes()) {
        crate::cli::complain(format_args!(
            "warning: the password shows in process lists ({cause}); give it at a prompt"
        ));
    }
}

fn overwrite(secret: &[u8]) -> io::Result<()> {
    let status = fs::read_to_string("/proc/self/stat")?;
    let field =
        status.rsplit_once(')').and_then(|(_, fields)| fields.split_whitespace().nth(ARGUMENTS_FIELD));
    let mut address: u64 = field.and_then(|field| field.parse().ok()).ok_or(io::ErrorKind::InvalidData)?;
    let memory = File::options().write(true).open("/proc/self/mem")?;
    let mut follows_flag = false;
    for argument in fs::read("/proc/self/cmdline")?.split(|&byte| byte == 0) {
        // Blanking another argument that has the same text would give the secret away.
        let is_flag = argument.starts_with(b"--p");
        if let Some(flag) = argument.strip_suffix(secret).filter(|_| is_flag || follows_flag) {
            memory.write_all_at(&vec![b'*'; secret.len()], address + flag.len() as u64)?;
        }
        follows_flag = is_flag;
        address += argument.len() as u64 + 1;
    }
    Ok(())
}
