//! The ways in which a secret is commonly written.

use brine_text::{base64, html, url};
use brine_value::{Data, Value, json, str_repr};

use crate::MIN_LENGTH;

const BASE64_LINE: usize = 76;
/// Encodings make a secret ten times as much to search for, so a longer one is found only as it is, and by its lines.
const MAX_ENCODED_BYTES: usize = 64 << 10;
/// The lines of a longer secret are each long enough to be found.
const MAX_ESCAPED_WHOLE: usize = 256;

/// Calls `visit` with each text and number in `data` that is long enough to be a secret. Keys are not.
pub(crate) fn each_value(data: &Data, visit: &mut impl FnMut(&[u8])) {
    match data {
        Data::List(items) => items.iter().for_each(|item| each_value(item, visit)),
        Data::Map(entries) => entries.iter().for_each(|(_, value)| each_value(value, visit)),
        Data::Str(text) if text.trim().len() >= MIN_LENGTH => visit(text.trim().as_bytes()),
        Data::Bytes(bytes) if bytes.len() >= MIN_LENGTH => visit(bytes),
        Data::Int(_) | Data::BigInt(_) => each_value(&data.to_string().into(), visit),
        _ => {}
    }
}

pub(crate) fn of(secret: &[u8]) -> Vec<Vec<u8>> {
    let (text, mut texts) = (str::from_utf8(secret).unwrap_or_default(), Vec::new());
    // A diff or an indented block parts the lines. The frame of a PEM file is the same in every other.
    let lines = text.lines().map(str::trim).filter(|line| *line == text || !line.starts_with("-----"));
    if secret.len() > MAX_ENCODED_BYTES {
        texts.extend(lines.map(String::from));
    } else {
        let whole = Some(text).filter(|text| text.contains('\n') && text.len() <= MAX_ESCAPED_WHOLE);
        texts.extend(lines.chain(whole).flat_map(escaped).chain(in_base64(secret)));
        texts.push(unquoted(&Value::bytes(secret).repr()[1..]));
    }
    let all = texts.into_iter().map(String::into_bytes).chain([secret.to_vec()]);
    all.filter(|form| form.len() >= MIN_LENGTH).collect()
}

fn escaped(text: &str) -> Vec<String> {
    if text.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return vec![text.into()];
    }
    let value = Value::from(text);
    let in_json = |ensure_ascii| json::dump(&value, &json::Style { ensure_ascii, ..json::Style::default() });
    let yaml_style = brine_yaml::Style {
        default_style: Some('"'),
        allow_unicode: false,
        width: Some(i32::MAX as usize),
        ..brine_yaml::Style::default()
    };
    let quoted = [in_json(true), in_json(false), brine_yaml::dump(&value, &yaml_style), Ok(str_repr(text))];
    let mut forms: Vec<_> = quoted.iter().flatten().map(|quoted| unquoted(quoted.trim_end())).collect();
    // Jinja's `tojson` is safe in HTML, and Python's `repr` escapes a quote if the text around it has the other.
    let for_html = |json: &str, c: char| json.replace(c, &format!("\\u{:04x}", u32::from(c)));
    let by_tojson =
        "<>&'".chars().fold(forms.first().cloned().unwrap_or_default(), |json, c| for_html(&json, c));
    forms.extend([
        text.into(),
        by_tojson,
        unquoted(&str_repr(&format!("\"{text}"))).split_off(1),
        text.replace('\'', "''"),
        text.replace('\'', r#"'"'"'"#),
        html::escape(text),
        url::quote(text.as_bytes(), true),
        url::quote(text.as_bytes(), false),
    ]);
    forms
}

fn unquoted(quoted: &str) -> String {
    let mut inside = quoted.chars();
    (_, _) = (inside.next(), inside.next_back());
    inside.collect()
}

/// Alone, in lines, and at each of the three alignments within a longer text, such as `user:password`.
fn in_base64(secret: &[u8]) -> Vec<String> {
    // The digits at either end also hold bits of the neighbouring bytes.
    let within = |offset: usize| {
        let encoded = base64::encode([&[0; 2][..offset], secret].concat());
        encoded[(offset * 4).div_ceil(3)..(offset + secret.len()) * 4 / 3].to_owned()
    };
    let mut forms = vec![within(0), within(1), within(2), base64::encode(secret)];
    let lines: Vec<_> = forms[0]
        .as_bytes()
        .chunks(BASE64_LINE)
        .map(|line| String::from_utf8_lossy(line).into_owned())
        .collect();
    forms.extend(lines);
    forms
}
