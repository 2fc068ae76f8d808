//! An XPath expression, and then what a device sends.

use brine_netconf::framing::{Decoder, Framing};
use brine_netconf::xpath::XPath;
use brine_netconf::{Document, Element, Spacing};

use crate::{Target, accepted, fields, options_and_text, seed};

pub const TARGET: Target = Target { name: "netconf", run, seeds };

const MAX_MESSAGE: usize = 1500;
const REPLIES: [&str; 3] = [
    include_str!("../../../tests/fixtures/junos/replies/cluster/get-software-information.xml"),
    include_str!("../../../tests/fixtures/junos/replies/common/file-list.xml"),
    "<?xml version='1.0'?><r xmlns:j='u'><p k='&#x41;&lt;'><n>1</n><!--c--> <j:n><![CDATA[2]]></j:n></p><p/></r>",
];
const PATHS: [&str; 4] = [
    "(p/n)[last()] | //@k",
    "p[n > 9 or not(@k)]/*[name() != 'n']/text()",
    ".//n[. = 2]/preceding-sibling::node()/ancestor::*[1]/..",
    "concat(substring-before('a-b', '-'), count(//*), normalize-space(.))",
];

fn run(input: &[u8]) -> bool {
    let (options, text) = options_and_text(input);
    let [path, sent] = fields(&text);
    match options % 4 {
        0 => frames(Framing::Delimited, sent.as_bytes()),
        1 => frames(Framing::Chunked, sent.as_bytes()),
        2 => accepted(Element::new("a").leaf("b", path).document(sent, "c").and_then(|it| it.to_xml())),
        _ => accepted(query(
            path,
            sent,
            [Spacing::Kept, Spacing::Trimmed, Spacing::Normalized][usize::from(options) % 3],
        )),
    }
}

/// However a stream is split, it holds the same messages.
fn frames(framing: Framing, stream: &[u8]) -> bool {
    let read = |size: usize| {
        let (mut decoder, mut messages) = (Decoder::new(framing, MAX_MESSAGE), Vec::new());
        for piece in stream.chunks(size) {
            decoder.feed(piece);
            while let Some(message) = decoder.message().ok()? {
                messages.push(message);
            }
        }
        Some(messages)
    };
    let whole = read(usize::MAX);
    assert_eq!(read(5), whole);
    whole.is_some_and(|messages| !messages.is_empty())
}

fn query(path: &str, text: &str, spacing: Spacing) -> brine_netconf::Result<String> {
    let mut document = Document::parse(text)?;
    document.respace(spacing);
    Ok(document.root().to_xml() + &XPath::new(path)?.evaluate(document.root()).text())
}

fn seeds() -> Vec<Vec<u8>> {
    let queries = REPLIES.iter().flat_map(|reply| PATHS.map(|path| seed(3, format!("{path}\0{reply}"))));
    let others =
        [seed(0, "\0<a/>]]>]]><b/>]]>]]>"), seed(1, "\0\n#2\n<a\n#2\n/>\n##\n"), seed(2, "&\0<a/><b/>")];
    queries.chain(others).collect()
}
