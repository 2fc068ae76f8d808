//! Seeded properties of the readers.

use brine_runtime::prelude::*;
use brine_value::FromValue;

use crate::certificate::Chain;
use crate::issuing;
use crate::name::Name;
use crate::private_key::{PrivateKey, Recipe};
use crate::request::Request;
use crate::revocation::RevocationList;
use crate::source::{Encoding, Loaded};

#[test]
fn a_damaged_certificate_never_panics_and_never_verifies() -> Result<()> {
    let key = Recipe::new("ed25519", None)?.generate()?;
    let certificate = issuing::sign(&dict! {
        "signing_private_key" => key.encode(Encoding::Pem, None)?.into_answer(false),
        "subject" => "CN=www,O=Example",
        "keyUsage" => "critical, digitalSignature",
        "subjectAltName" => "DNS:example.com, IP:192.0.2.1, dirName:CN=a, RID:1.2.3",
        "crlDistributionPoints" => "URI:http://example.com/list",
        "nameConstraints" => "permitted;IP:192.0.2.0/24",
        "certificatePolicies" => "1.2.3",
    })?;
    assert!(certificate.signed.is_by(&key.public)?);
    let (whole, mut random) = (certificate.signed.whole.encode(), fastrand::Rng::with_seed(509));
    for _ in 0..2000 {
        let mut damaged = whole.clone();
        damaged[random.usize(..whole.len())] ^= random.u8(1..);
        let loaded = Loaded::new(&damaged)?;
        drop((
            Request::find(&loaded),
            RevocationList::find(&loaded),
            PrivateKey::open(&loaded, Some("word")),
        ));
        if let Some(Chain { first, .. }) = Chain::find(&loaded) {
            drop(first.describe());
            assert!(
                first.signed.body == certificate.signed.body
                    || !first.signed.is_by(&key.public).unwrap_or(false)
            );
        }
    }
    Ok(())
}

#[test]
fn a_name_is_read_back_as_it_is_shown() -> Result<()> {
    let (letters, mut random) = (Vec::from_iter("a0F ,+\\\"#;<=é".chars()), fastrand::Rng::with_seed(4514));
    let mut text =
        || (0..random.usize(1..8)).map(|_| letters[random.usize(..letters.len())]).collect::<String>();
    for _ in 0..500 {
        let name = Name::from_value(dict! { "CN" => text(), "O" => text() }.into())?;
        assert!(Name::from_value(name.to_string().into())? == name, "{name}");
    }
    Ok(())
}
