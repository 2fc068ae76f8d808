//! `_auth`. It proves nothing, so all that it earns is keys that only the holder of the accepted key can read.

use std::net::IpAddr;
use std::sync::Arc;

use brine_link::pem;
use brine_link::rsa::{Digest, RsaPublic};
use brine_protocol::link::{Admission, Hello};
use brine_protocol::{MinionId, PublicKey};
use brine_text::hash::Algorithm;
use brine_value::{Data, Result, bail};

use super::Service;
use super::door::to_the_end;
use super::envelope::NONCE_LENGTH;
use super::load::Load;
use super::session::Line;
use crate::msgpack::{binary, pack};

/// The digests that a minion chose.
#[derive(Clone, Copy)]
pub(super) struct Algorithms {
    pub encryption: Digest,
    pub signing: Digest,
}

impl Algorithms {
    /// Fails with Salt's word for what is wrong.
    pub fn of(load: &Load) -> Result<Self, &'static str> {
        let named =
            |name, find: fn(&str) -> Option<Digest>| load.text(name).map_or(Some(Digest::default()), find);
        Ok(Self {
            encryption: named("enc_algo", Digest::for_encryption).ok_or("bad enc algo")?,
            signing: named("sig_algo", Digest::for_signing).ok_or("bad sig algo")?,
        })
    }
}

impl Service {
    pub(super) async fn sign_in(self: &Arc<Self>, load: Load, source: IpAddr) -> Result<Data> {
        let algorithms = match Algorithms::of(&load) {
            Ok(algorithms) => algorithms,
            Err(word) => {
                return Ok(Data::map([("enc", "clear".into()), ("load", Data::map([("ret", word)]))]));
            }
        };
        let seat = self.sign_ins.enter(source).await;
        let reply = seat.while_seated(self.decide(load, algorithms)).await?;
        seat.move_on();
        Ok(reply)
    }

    async fn decide(self: &Arc<Self>, load: Load, algorithms: Algorithms) -> Result<Data> {
        let (hello, nonce) = (hello(&load)?, load.need("nonce", Load::text)?);
        // The reply repeats it, signed by the key that signs jobs.
        if nonce.len() != NONCE_LENGTH || !nonce.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            bail!(Value, "The nonce of {} is not {NONCE_LENGTH} hexadecimal digits", hello.id);
        }
        let nonce = Data::from(nonce);
        let Some(key) = pem::decode_public(load.need("pub", Load::bytes)?) else {
            bail!(Value, "The public key of {} is not in PEM", hello.id);
        };
        let public = RsaPublic::new(&key)?;
        // A decision, once begun, is carried through even if the peer leaves.
        let (master, claim) = (self.master.clone(), (hello.clone(), key.clone()));
        let place = self.decisions.clone().acquire_owned().await;
        let decision = async move {
            let _place = place;
            master.consider(&claim.0, &claim.1, &Line::closed()).await
        };
        let admission = to_the_end(decision).await?;
        self.for_stranger(move |service| {
            let mut fields = match admission {
                Admission::Accepted => service.welcome((&hello.id, &key), &public, &load, algorithms)?,
                Admission::Pending => vec![("ret", true.into())],
                Admission::Rejected | Admission::Denied => vec![("ret", false.into())],
                Admission::Full => vec![("ret", "full".into())],
            };
            fields.push(("nonce", nonce));
            let packed = pack(&Data::map(fields));
            let signature = service.own_key.private.sign(algorithms.signing, &packed)?;
            Ok(Data::map([("enc", "clear".into()), ("load", binary(packed)), ("sig", binary(signature))]))
        })
        .await
    }

    fn welcome(
        &self,
        (id, key): (&MinionId, &PublicKey),
        public: &RsaPublic,
        load: &Load,
        algorithms: Algorithms,
    ) -> Result<Vec<(&'static str, Data)>> {
        let (own, fleet_key) = (&self.own_key, self.secrets.fleet_key()?);
        // The key may have been withdrawn while this waited for a thread, and the fleet key changed to keep it out.
        if self.master.accepted_key(id).as_ref() != Some(key) {
            return Ok(vec![("ret", true.into())]);
        }
        let wrap = |secret: &[u8]| public.encrypt(algorithms.encryption, secret).map(binary);
        let shared = fleet_key.crypticle.key_string();
        let sign = || own.private.sign_x931(Algorithm::Sha256.hex(&shared).as_bytes());
        let mut fields = vec![
            ("enc", "pub".into()),
            ("pub_key", own.public_text.as_str().into()),
            ("publish_port", i64::from(self.settings.publish_port).into()),
            ("aes", wrap(shared.as_bytes())?),
            ("session", wrap(self.secrets.session_key(id, key)?.key_string().as_bytes())?),
            ("sig", binary(fleet_key.signature.get_or_init(sign).clone()?)),
        ];
        fields.extend(own.endorsement(algorithms.signing).map(|text| ("pub_sig", text.into())));
        // A token for another master's key is left out, and the minion judges by the endorsement.
        if let Some(token) =
            load.bytes("token").and_then(|it| own.private.decrypt(algorithms.encryption, it).ok())
        {
            fields.push(("token", wrap(&token)?));
        }
        Ok(fields)
    }
}

fn hello(load: &Load) -> Result<Hello> {
    let grains = load.get("autosign_grains").and_then(Data::as_map).unwrap_or_default();
    let present = grains.iter().filter(|(_, value)| *value != Data::None);
    let autosign_grains = present.map(|(name, value)| (name.to_string(), value.to_string())).collect();
    Ok(Hello { id: MinionId::new(load.need("id", Load::text)?)?, autosign_grains })
}
