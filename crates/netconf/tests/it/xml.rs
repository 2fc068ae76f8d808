use brine_netconf::xpath::{Found, XPath};
use brine_netconf::{Document, Element, MAX_DEPTH};
use fastrand::Rng;

fn made_of(pieces: &[&str], rng: &mut Rng) -> String {
    (0..rng.usize(1..10)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
}

#[test]
fn a_value_stays_a_value() {
    let mut rng = Rng::with_seed(7);
    for _ in 0..2000 {
        let value = made_of(
            &["<", ">", "&", "\"", "'", "]]>", "</b>", "&amp;", "\r", "\n", "\t", " ", "é", "𝄞"],
            &mut rng,
        );
        let xml = Element::new("a").attribute("key", &value).leaf("b", &value).to_xml().unwrap();
        let document = Document::parse(&xml).unwrap();
        assert_eq!(document.root().attribute("key"), Some(&*value));
        assert_eq!(document.root().text_of("b"), Some(&*value));
    }
    assert!(Element::new("a b").to_xml().is_err());
    assert!(Element::new("a").attribute("b='' c", "").to_xml().is_err());
    assert!(Element::new("a").text("\0").to_xml().is_err());
}

#[test]
fn noise_is_refused_or_read_back_alike() {
    let (mut rng, mut accepted) = (Rng::with_seed(8), 0);
    let pieces =
        ["<a>", "</a>", "<p:b c='1'/>", "x", "&lt;", "&no;", "<!--", "-->", "<![CDATA[", "]]>", "<", "é"];
    for _ in 0..5000 {
        let Ok(document) = Document::parse(&format!("<a>{}</a>", made_of(&pieces, &mut rng))) else {
            continue;
        };
        let xml = document.root().to_xml();
        assert_eq!(Document::parse(&xml).unwrap().root().to_xml(), xml);
        accepted += 1;
    }
    assert!(accepted > 100);
}

#[test]
fn malformed_and_outsize_documents_are_refused_by_cause() {
    let deep = "<a>".repeat(MAX_DEPTH + 1);
    for (text, cause) in [
        ("", "no element"),
        ("<a>", "<a> is not closed"),
        ("<a/><b/>", "second root"),
        ("<a/>b", "outside the root"),
        ("<!DOCTYPE a [<!ENTITY b 'c'>]><a>&b;</a>", "DOCTYPE"),
        (&deep, "nest more than"),
    ] {
        let error = Document::parse(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
}

#[test]
fn a_users_document_is_sent_as_written() {
    let text = "\u{feff}<?xml version='1.0'?>\r\n<!-- a --><b xmlns:j='u'> <j:c/></b>\r\n";
    let xml = Element::new("load").document(text, "all").unwrap().to_xml().unwrap();
    assert_eq!(xml, "<load><all><b xmlns:j='u'> <j:c/></b></all></load>");
}

#[test]
fn paths_select_in_the_order_of_the_document() {
    let document =
        Document::parse("<r><p k='x'><n>1</n><n>2</n></p><p><n>10</n><order>z</order></p></r>").unwrap();
    for (path, expected) in [
        ("p/n", "1,2,10"),
        ("p/n[1]", "1,10"),
        ("(p/n)[last()]", "10"),
        ("//order | /r/p[@k='x']/n[2]", "2,z"),
        ("p[n > 9 or order]/*[name() != 'n']/text()", "z"),
        (".//n[. = 2]/preceding-sibling::n/ancestor::*[1]/@k", "x"),
        ("count(p[not(@k)]/n/following-sibling::node())", "1"),
        ("concat(substring-before('a-b', '-'), p/n)", "a1"),
    ] {
        let found = match XPath::new(path).unwrap().evaluate(document.root()) {
            Found::Nodes(nodes) => nodes.iter().map(|node| node.text()).collect::<Vec<_>>().join(","),
            other => other.text(),
        };
        assert_eq!(found, expected, "{path}");
    }
    for path in ["", "a[", "a + 1", "lang('en')", "following::a", "not()", &"(".repeat(10_000)] {
        assert!(XPath::new(path).is_err(), "{path}");
    }
    let (mut rng, mut accepted) = (Rng::with_seed(9), 0);
    let pieces =
        ["p", "/", "//", "..", "[", "]", "(", ")", "1", "@", "*", "|", "=", "'", "not(", "parent::", "é"];
    for path in (0..20_000).filter_map(|_| XPath::new(&made_of(&pieces, &mut rng)).ok()) {
        assert!(path.select(document.root()).len() <= 13);
        accepted += 1;
    }
    assert!(accepted > 100);
}
