//! `cert_info`: certificates that expire soon.

use brine_runtime::prelude::*;
use brine_text::number;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::beacon::Beacon;
use crate::settings::{Settings, list_or, quantity};

const USUAL_NOTICE_DAYS: f64 = 45.0;
const SECONDS_A_DAY: i64 = 86_400;
/// The parts of a name that OpenSSL spells otherwise than the `x509` module.
const RESPELLED: [(&str, &str); 3] =
    [("MAIL", "emailAddress"), ("STREET", "street"), ("SERIALNUMBER", "serialNumber")];

/// Each file with its days of notice. Below zero, it is always reported.
struct Certificates(Vec<(Str, f64)>);

pub fn read(settings: &Settings) -> Result<Box<dyn Beacon>> {
    let files = settings.require("files", "Configuration for cert_info beacon must contain files option.")?;
    settings.expect(&["files", "notify_days"]);
    let days = |given: Option<Value>, usual| given.map_or(Ok(usual), |days| quantity("notify_days", &days));
    let usual = days(settings.get("notify_days"), USUAL_NOTICE_DAYS)?;
    let entries = list_or(&files, "The files of a cert_info beacon must be a list.")?;
    let with_options =
        |entry: Value| entry.as_dict().map_or_else(|| vec![(entry.clone(), Value::None)], Dict::pairs);
    let file =
        |(path, options): (Value, Value)| Ok((path.to_str(), days(options.get("notify_days"), usual)?));
    Ok(Box::new(Certificates(entries.into_iter().flat_map(with_options).map(file).collect::<Result<_>>()?)))
}

impl Beacon for Certificates {
    fn check(&mut self, context: &Context) -> Result<Vec<Dict>> {
        let examine = |(path, notice): &(Str, f64)| {
            let report = report_if_due(context, path, *notice);
            report
                .inspect_err(|error| log::error!("Unable to load certificate {path} ({})", error.message()))
                .ok()?
        };
        let due: List = self.0.iter().filter_map(examine).collect();
        Ok(Vec::from_iter((!due.is_empty()).then(|| dict! { "certificates" => due })))
    }
}

fn report_if_due(context: &Context, path: &str, notice_days: f64) -> Result<Option<Dict>> {
    let contents = Value::bytes(brine_host::read_regular(path)?);
    let certificate = context.call("x509.read_certificate", args![contents])?;
    let field = |name| certificate.get(name).unwrap_or_default();
    let (start, end) = (moment(&field("not_before"))?, moment(&field("not_after"))?);
    let seconds_left = end.as_second() - Timestamp::now().as_second();
    if notice_days >= 0.0 && seconds_left.div_euclid(SECONDS_A_DAY) as f64 > notice_days {
        return Ok(None);
    }
    let extensions = field("extensions").as_dict().map(Dict::pairs).unwrap_or_default();
    let report = dict! {
        "cert_path" => path,
        "serial_number" => number::parse_int(&field("serial_number").to_str().replace(':', ""), 16),
        "signature_algorithm" => field("signature_algorithm"),
        "version" => field("version").as_int().map(|version| version - 1),
        "extensions" => List::from_iter(extensions.iter().map(|(name, it)| dict! { "ext_name" => name, "ext_data" => summary(it) })),
        "has_expired" => seconds_left < 0,
    };
    for (key, time) in [("notBefore", start), ("notAfter", end)] {
        report.insert(key, time.strftime("%Y-%m-%d %H:%M:%SZ").to_string());
        report.insert(format!("{key}_raw"), time.strftime("%Y%m%d%H%M%SZ").to_string());
    }
    for role in ["issuer", "subject"] {
        let parts = name_parts(&field(role));
        let spelled: Vec<_> = parts.iter().map(|(part, text)| format!("{part}=\"{text}\"")).collect();
        report.insert(role, spelled.join(","));
        report.insert(format!("{role}_dict"), Dict::from_iter(parts));
    }
    Ok(Some(report))
}

fn moment(written: &Value) -> Result<Timestamp> {
    let parsed = written.to_str().parse::<DateTime>().and_then(|it| TimeZone::UTC.to_timestamp(it));
    parsed.map_err(|cause| Error::new(ErrorKind::Value, format!("{written} is not a time: {cause}")))
}

fn name_parts(name: &Value) -> Vec<(Value, Value)> {
    let respell =
        |part: Value| RESPELLED.iter().find(|(ours, _)| part == *ours).map_or(part, |(_, it)| (*it).into());
    name.as_dict()
        .map(Dict::pairs)
        .unwrap_or_default()
        .into_iter()
        .map(|(part, text)| (respell(part), text))
        .collect()
}

/// An extension in one line, such as `CA:TRUE, pathlen:1`.
fn summary(extension: &Value) -> String {
    let describe = |(key, value): (Value, Value)| match (&*key.to_str(), &value) {
        ("ca", _) => vec![format!("CA:{}", value.to_str().to_uppercase())],
        ("critical", _) | (_, Value::None | Value::Bool(false)) => Vec::new(),
        ("value", Value::List(items)) => items.items().iter().map(Value::to_string).collect(),
        ("value", _) => vec![value.to_string()],
        (_, Value::Bool(true)) => vec![key.to_string()],
        _ => vec![format!("{key}:{value}")],
    };
    let details = extension.as_dict().map(Dict::pairs).unwrap_or_default();
    details.into_iter().flat_map(describe).collect::<Vec<_>>().join(", ")
}
