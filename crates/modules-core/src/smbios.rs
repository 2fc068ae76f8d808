//! The `smbios` module: what the firmware says about the hardware.

use brine_host::Command;
use brine_runtime::prelude::*;

pub static MODULE: Module = Module::new("smbios", &[&GET]).when(|view| {
    let reason = || "The smbios execution module failed to load: dmidecode is not in the path.".to_owned();
    view.host().which("dmidecode").map(drop).ok_or_else(reason)
});

/// Parts of what makers leave in a field that they did not fill in.
const PLACEHOLDERS: [&str; 9] = [
    "to be filled",
    "unknown",
    "specified",
    "not applicable",
    "not available",
    "not present",
    "not provided",
    "not settable",
    "1234567",
];

/// Returns one of `dmidecode`'s strings, such as `system-version`. With `clean`, a placeholder is `None`.
///
///     salt '*' smbios.get system-serial-number
#[function]
fn get(view: &View, string: &str, #[default(true)] clean: bool) -> Result<Option<String>> {
    let program = view.host().which("dmidecode").unwrap_or_else(|| "dmidecode".into());
    let output = view.host().probe(&Command::new(program).arg(format!("--string={string}")))?;
    if !output.succeeded() {
        log::warn!("dmidecode failed: {}", output.stderr_text());
        return Ok(None);
    }
    let text =
        output.stdout_text().lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join("\n");
    let lower = text.trim().to_lowercase();
    let is_placeholder = lower.bytes().all(|byte| byte == b'0')
        || lower.starts_with("none")
        || PLACEHOLDERS.iter().any(|placeholder| lower.contains(placeholder));
    Ok((!(clean && is_placeholder)).then(|| text.trim().to_owned()))
}
