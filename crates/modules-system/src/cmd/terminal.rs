//! `cmd.tty`.

use brine_runtime::prelude::*;

/// Writes text to a terminal, such as `tty1` or `pts3`.
///
///     salt '*' cmd.tty pts3 'Rebooting in five minutes'
#[function]
pub fn tty(context: &Context, device: &str, #[default("")] echo: &str) -> Result<Dict> {
    let is_plain = device.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let path = match device.strip_prefix("pts") {
        Some(number) if is_plain => format!("/dev/pts/{number}"),
        None if is_plain && device.starts_with("tty") => format!("/dev/{device}"),
        _ => return Ok(dict! { "Error" => "The specified device is not a valid TTY" }),
    };
    Ok(match context.writer().write_to_terminal(&path, echo.as_bytes()) {
        Ok(()) => dict! { "Success" => format!("Message was successfully echoed to {path}") },
        Err(error) => {
            log::error!("{error}");
            dict! { "Error" => format!("Echoing to {path} returned error") }
        }
    })
}
