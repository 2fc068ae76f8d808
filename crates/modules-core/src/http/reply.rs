//! What `http.query` makes of a response.

use brine_host::Access;
use brine_http::Response;
use brine_runtime::prelude::*;
use brine_text::codec::{Codec, text_or_bytes};
use brine_value::json;

use crate::options::Options;

/// The parts of a response that the caller asked for.
pub(super) struct Wanted {
    status: bool,
    headers: bool,
    text: bool,
    /// The `decode_type`, if the body is to be parsed.
    parse_as: Option<Str>,
    body_as_text: bool,
    status_is_error: bool,
    /// With Salt's `requests` backend, a failure fails the call instead of being a part of the answer.
    failure_fails_call: bool,
    save_to: Vec<Str>,
}

impl Wanted {
    pub fn take(options: &Options) -> Result<Self> {
        let parse_as = options.take("decode_type")?.unwrap_or_else(|| "auto".into());
        let parse_as = options.flag("decode").then_some(parse_as);
        let parsed_copy = options.take("decode_out")?.filter(|_| parse_as.is_some());
        Ok(Self {
            status: options.flag("status"),
            headers: options.flag("headers"),
            text: options.flag("text"),
            parse_as,
            body_as_text: options.take("decode_body")?.unwrap_or(true),
            status_is_error: options.take("raise_error")?.unwrap_or(true),
            failure_fails_call: options.take::<Str>("backend")?.as_deref() == Some("requests"),
            save_to: options.take("text_out")?.into_iter().chain(parsed_copy).collect(),
        })
    }

    pub fn answer(&self, context: &Context, sent: Result<Response>) -> Result<Dict> {
        let response = match sent {
            Ok(response) => response,
            Err(error) => return self.failure(error.to_string(), self.status.then_some(0), None),
        };
        let (status, status_line, is_success) =
            (response.status, response.status_line(), response.is_success());
        let content_type = response.header("content-type").unwrap_or("application/json").to_lowercase();
        let headers: Dict = response.headers.iter().map(|(name, value)| (title_case(name), value)).collect();
        let bytes = response.bytes()?;
        let body = self.body(&bytes, &content_type)?;
        if !is_success && self.status_is_error {
            return self.failure(status_line, Some(status), Some(body));
        }
        for path in &self.save_to {
            context.writer().replace_file(&**path, &bytes, Access::KEEP)?;
        }
        let answer = dict! { "body" => &body };
        let format = self
            .parse_as
            .as_deref()
            .map(|format| if format == "auto" { format_of(&content_type) } else { format });
        let parts = [
            (self.status, "status", u32::from(status).into()),
            (self.headers, "headers", headers.into()),
            (self.text || format == Some("plain"), "text", body.clone()),
        ];
        parts
            .into_iter()
            .filter(|(is_wanted, ..)| *is_wanted)
            .for_each(|(_, name, part)| answer.insert(name, part));
        let text = || Str::from(String::from_utf8_lossy(body.as_bytes().unwrap_or_default()));
        match format {
            None | Some("plain") => {}
            Some("json") => answer.insert("dict", json::load(&text())?),
            Some("yaml") => answer.insert("dict", brine_yaml::load(&text())?),
            Some("xml") => {
                bail!(Execution, "Brine's http.query cannot decode XML; pass decode_type=plain for the text")
            }
            Some(_) => answer.insert(
                "error",
                "Invalid decode_type specified. Valid decode types are: ('json', 'xml', 'yaml', 'plain')",
            ),
        }
        Ok(answer)
    }

    fn failure(&self, cause: String, status: Option<u16>, body: Option<Value>) -> Result<Dict> {
        if self.failure_fails_call {
            bail!(Execution, "{cause}");
        }
        let parts = [
            ("status", status.map(|status| u32::from(status).into())),
            ("error", Some(cause.into())),
            ("body", body),
        ];
        Ok(parts.into_iter().filter_map(|(name, part)| Some((name, part?))).collect())
    }

    fn body(&self, bytes: &[u8], content_type: &str) -> Result<Value> {
        let charset = content_type.strip_prefix("text/").and_then(|rest| rest.split_once("charset="));
        match charset.and_then(|(_, rest)| rest.split(';').next()) {
            Some(charset) => {
                Codec::from_name(charset.trim_matches(['"', ' ']))?.decode(bytes, "strict").map(Value::from)
            }
            None if self.body_as_text => Ok(text_or_bytes(bytes.into())),
            None => Ok(Value::bytes(bytes)),
        }
    }
}

fn format_of(content_type: &str) -> &'static str {
    ["xml", "json", "yaml"].into_iter().find(|format| content_type.contains(format)).unwrap_or("plain")
}

/// `Content-Type`, from `content-type`.
fn title_case(name: &str) -> String {
    let capitalize = |word: &str| {
        word.split_at_checked(1).map_or_else(|| word.to_owned(), |(first, rest)| first.to_uppercase() + rest)
    };
    name.split('-').map(capitalize).collect::<Vec<_>>().join("-")
}
