//! The `smbios` module: what the firmware says about the hardware.

use brine_host::Command;
use brine_runtime::prelude::*;

pub static MODULE: Module = Module::new("smbios", &[&GET, &RECORDS]).when(|view| {
    let reason = || "The smbios execution module failed to load: dmidecode is not in the path.".to_owned();
    view.host().which("dmidecode").map(drop).ok_or_else(reason)
});

/// Parts of what makers leave in a field that they did not fill in.
const PLACEHOLDERS: [&str; 8] = [
    "to be filled",
    "unknown",
    "specified",
    "not applicable",
    "not available",
    "not present",
    "not provided",
    "not settable",
];

fn is_placeholder(key: &str, value: &str) -> bool {
    let lower = value.to_lowercase();
    let is_about = |topics: &[&str]| topics.iter().any(|topic| key.contains(topic));
    let holds = |parts: &[&str]| parts.iter().any(|part| lower.contains(part));
    let is_made_up = lower.bytes().all(|byte| byte == b'0') || holds(&["1234567", "sernum"]);
    lower.is_empty()
        || lower.starts_with("none")
        || holds(&PLACEHOLDERS)
        || is_about(&["serial", "part", "version"]) && is_made_up
        || is_about(&["asset", "manufacturer"]) && holds(&["asset", "manufacturer"])
}

/// `None` if `dmidecode` fails, as it does on a machine without these tables.
fn decode(view: &View, option: Option<String>) -> Result<Option<String>> {
    let program = view.host().which("dmidecode").unwrap_or_else(|| "dmidecode".into());
    let output = view.host().probe(&Command::new(program).args(option))?;
    if !output.succeeded() {
        log::warn!("dmidecode failed: {}", output.stderr_text());
    }
    Ok(output.succeeded().then(|| output.stdout_text()))
}

/// Returns one of `dmidecode`'s strings, such as `system-version`. With `clean`, a placeholder is `None`.
///
///     salt '*' smbios.get system-serial-number
#[function]
fn get(view: &View, string: &str, #[default(true)] clean: bool) -> Result<Option<String>> {
    let Some(printed) = decode(view, Some(format!("--string={string}")))? else { return Ok(None) };
    let text = printed.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join("\n");
    Ok(Some(text.trim().to_owned()).filter(|text| !(clean && is_placeholder(string, text))))
}

/// Numbers and lists are read as such, but not where they name something.
fn typed(key: &str, text: &str) -> Value {
    match text.parse::<i64>() {
        _ if ["serial", "part", "asset", "product"].iter().any(|name| key.starts_with(name)) => text.into(),
        Ok(number) => number.into(),
        Err(_) if text.contains(',') => List::from_iter(text.split(',').map(str::trim)).into(),
        Err(_) => text.into(),
    }
}

/// The fields of one record. Each is indented once, and the items of its list twice.
fn read_fields(body: &str, wanted: &[String], clean: bool) -> Dict {
    let read = |field: &str| {
        let (key, rest) = field.split_once(':')?;
        let key = key.trim().to_lowercase().replace(' ', "_");
        let is_wanted = (wanted.is_empty() || wanted.contains(&key)) && !(clean && key == "header_and_data");
        let texts = rest
            .split('\t')
            .map(str::trim)
            .filter(|text| is_wanted && !(clean && is_placeholder(&key, text)));
        let mut values: Vec<_> = texts.map(|text| typed(&key, text)).collect();
        let value = if rest.contains('\t') && !values.is_empty() { values.into() } else { values.pop()? };
        Some((key, value))
    };
    body.replace("\n\t\t", "\t").lines().filter_map(read).collect()
}

/// Lists the firmware's records: all, or those of one type, given by number or by a name such as `memory`.
/// `fields` chooses among their fields. `clean` leaves out placeholders, and records that hold nothing else.
///
///     salt '*' smbios.records 17 fields='[size, locator]'
#[function]
fn records(
    view: &View,
    rec_type: Option<&str>,
    fields: Option<Vec<String>>,
    #[default(true)] clean: bool,
) -> Result<List> {
    let printed = decode(view, rec_type.map(|kind| format!("--type={kind}")))?.unwrap_or_default();
    let read = |record: &str| {
        let (heading, rest) = record.trim_start().strip_prefix("Handle ")?.split_once('\n')?;
        let (handle, heading) = heading.split_once(", DMI type ")?;
        let kind: u32 = heading.split(',').next()?.parse().ok()?;
        let (description, body) = rest.split_once('\n').unwrap_or((rest, ""));
        let record = dict! { "handle" => handle, "description" => description.trim(), "type" => kind };
        match read_fields(body, fields.as_deref().unwrap_or_default(), clean) {
            data if !data.is_empty() => record.insert("data", data),
            _ if clean => return None,
            _ => {}
        }
        Some(record)
    };
    Ok(printed.split("\n\n").filter_map(read).collect())
}
