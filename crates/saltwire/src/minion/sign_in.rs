//! Salt's sign-in, from the minion's side.

use std::sync::Arc;
use std::time::Duration;

use brine_config::Config;
use brine_host::read_regular;
use brine_link::rsa::{Digest, RsaPrivate, RsaPublic};
use brine_link::trust::{self, MasterKey};
use brine_link::{Address, Identity, TlsDialer, pem};
use brine_protocol::link::{Admission, Hello};
use brine_protocol::{MinionId, PublicKey};
use brine_text::base64;
use brine_value::{Data, Error, ErrorKind, Result, bail};
use tokio::time::timeout;

use crate::msgpack::{self, bytes_of};
use crate::{Crypticle, Socket, random_hex};

/// The version that gives each minion a key of its own for its requests.
pub(super) const VERSION: i64 = 3;

/// The minion, as a Salt master knows it.
pub(super) struct Applicant {
    pub hello: Hello,
    pub config: Arc<Config>,
    pub address: Address,
    pub key: RsaPrivate,
    pub encryption: Digest,
    pub signing: Digest,
    /// Salt's `tok`, which goes with every request.
    pub token: Data,
    public_key: String,
}

/// What an accepted minion is given.
pub(super) struct Credentials {
    pub master: RsaPublic,
    /// For publications. Every minion has it.
    pub fleet: Crypticle,
    /// For requests. A master of version 2 gives none, and takes them under the fleet's key.
    pub session: Option<Crypticle>,
    pub publish_port: u16,
}

pub(super) enum Verdict {
    Accepted(Box<Credentials>),
    NotAccepted(Admission),
}

impl Verdict {
    pub fn credentials(self, id: &MinionId) -> Result<Box<Credentials>> {
        match self {
            Self::Accepted(credentials) => Ok(credentials),
            Self::NotAccepted(admission) => trust::check_admission(admission, id).and(Err(malformed("ret"))),
        }
    }
}

impl Applicant {
    pub fn new(TlsDialer { hello, config, address, .. }: &TlsDialer) -> Result<Self> {
        let digest = |setting: &str, find: fn(&str) -> Option<Digest>| {
            let name = config.text(setting).unwrap_or_default();
            find(&name)
                .ok_or_else(|| Error::new(ErrorKind::Config, format!("The {setting} '{name}' is not known")))
        };
        let public_key = pem::encode_public(Identity::of(config)?.public_key()).trim_end().into();
        let key = RsaPrivate::of(config)?;
        Ok(Self {
            hello: hello.clone(),
            config: config.clone(),
            address: address.clone(),
            encryption: digest("encryption_algorithm", Digest::for_encryption)?,
            signing: digest("signing_algorithm", Digest::for_signing)?,
            token: msgpack::binary(key.sign_x931(b"salt")?),
            key,
            public_key,
        })
    }

    /// Salt's minion tries several times for `seconds` each. One long wait spares a busy master the repeats.
    pub fn time_for(&self, seconds: &str, tries: &str) -> Duration {
        let tries = self.config.int(tries).and_then(|tries| u32::try_from(tries).ok()).unwrap_or_default();
        self.config
            .seconds(seconds)
            .unwrap_or_default()
            .max(Duration::from_secs(1))
            .saturating_mul(tries.max(1))
    }

    /// It sends none of Salt's optional `token`: the signature over the nonce already proves the master's key.
    pub async fn sign_in(&self, socket: &mut Socket) -> Result<Verdict> {
        let (nonce, grains) = (random_hex()?, &self.hello.autosign_grains);
        let load = [
            ("cmd", "_auth".into()),
            ("id", self.hello.id.to_str().into()),
            ("nonce", Data::from(&*nonce)),
            ("enc_algo", self.encryption.encryption_name().into()),
            ("sig_algo", self.signing.signing_name().into()),
            ("pub", Data::from(&*self.public_key)),
        ];
        let grains = (!grains.is_empty()).then(|| ("autosign_grains", Data::map(grains.iter().cloned())));
        let load = Data::map(load.into_iter().chain(grains));
        let request = Data::map([("enc", "clear".into()), ("load", load), ("version", Data::Int(VERSION))]);
        let limit = self.time_for("auth_timeout", "auth_tries");
        let Ok(reply) = timeout(limit, exchange(socket, &request)).await else {
            bail!(
                Timeout,
                "The master {} did not answer a sign-in in {} seconds",
                self.address,
                limit.as_secs()
            );
        };
        self.judge(&reply?, &nonce)
    }

    fn judge(&self, reply: &Data, nonce: &str) -> Result<Verdict> {
        let part = |name| reply.get(name).and_then(bytes_of);
        let Some((signed, signature)) = part("load").zip(part("sig")) else {
            return Err(self.unsigned(reply));
        };
        let load = msgpack::unpack(signed)?;
        if load.get("nonce").and_then(Data::as_str) != Some(nonce) {
            bail!(Value, "The master's reply to the sign-in has an invalid nonce");
        }
        let check_signer = |key: &PublicKey| {
            let signer = RsaPublic::new(key).ok().filter(|key| key.verifies(self.signing, signed, signature));
            signer.ok_or_else(|| {
                let path = MasterKey(&self.config).path();
                Error::new(ErrorKind::Config, "The master's reply to the sign-in has an invalid signature")
                    .with_hint(format!("if your master has a new key, remove {}", path.display()))
            })
        };
        let Some(offered) = load.get("pub_key").and_then(bytes_of) else {
            let may_change = MasterKey(&self.config).may_change();
            MasterKey(&self.config)
                .pinned()?
                .filter(|_| !may_change)
                .as_ref()
                .map(check_signer)
                .transpose()?;
            return Ok(Verdict::NotAccepted(match load.get("ret") {
                Some(Data::Bool(true)) => Admission::Pending,
                Some(word) if word.as_str() == Some("full") => Admission::Full,
                _ => Admission::Rejected,
            }));
        };
        let key = pem::decode_public(offered).ok_or_else(|| malformed("pub_key"))?;
        let master = check_signer(&key)?;
        let is_pinned = self.check_master(&key, offered, load.get("pub_sig").and_then(bytes_of))?;
        let credentials = self.unwrap_keys(master, &load)?;
        if !is_pinned {
            MasterKey(&self.config).pin(&key)?;
        }
        Ok(Verdict::Accepted(Box::new(credentials)))
    }

    fn unsigned(&self, reply: &Data) -> Error {
        let said = reply.get("load").and_then(|load| load.get("ret")).unwrap_or(reply);
        let message = match said.as_str() {
            Some("bad enc algo") => format!("does not support {}", self.encryption.encryption_name()),
            Some("bad sig algo") => format!("does not support {}", self.signing.signing_name()),
            Some(words) => format!("refused the sign-in: {}", quoted(words)),
            None => "did not sign its reply to the sign-in".into(),
        };
        Error::new(ErrorKind::Execution, format!("The master {} {message}", self.address))
    }

    /// Fails for a key that is not to be trusted, and says whether it has been pinned.
    fn check_master(&self, key: &PublicKey, text: &[u8], signature: Option<&[u8]>) -> Result<bool> {
        let (config, trusted) = (&self.config, MasterKey(&self.config));
        if !config.flag("verify_master_pubkey_sign") {
            return trusted.check(key);
        }
        trusted.check_finger(key)?;
        let Some(signature) = signature else {
            let error = Error::new(ErrorKind::Config, "The master did not send its public key signature");
            return Err(
                error.with_hint("set master_sign_pubkey there, or unset verify_master_pubkey_sign here")
            );
        };
        let is_pinned = trusted.pinned()?.as_ref() == Some(key);
        if is_pinned && !config.flag("always_verify_signature") {
            return Ok(true);
        }
        let name = config.text("master_sign_key_name").unwrap_or_default();
        let path = config.path("pki_dir").join(format!("{name}.pub"));
        let signer = RsaPublic::new(&pem::decode_public(&read_regular(&path)?).unwrap_or_default())?;
        let signature = base64::decode(signature.trim_ascii()).unwrap_or_default();
        if !signer.verifies(self.signing, text, &signature) {
            bail!(Config, "The signature of the master's public key does not fit {}", path.display());
        }
        Ok(is_pinned)
    }

    fn unwrap_keys(&self, master: RsaPublic, load: &Data) -> Result<Credentials> {
        let unwrap = |name| load.get(name).map(|wrapped| self.unwrap_key(wrapped)).transpose();
        let session = unwrap("session")?;
        if session.is_none() && self.config.int("minimum_auth_version").unwrap_or(VERSION) >= VERSION {
            let message = format!("The master {} speaks only version 2 of Salt's protocol", self.address);
            let hint = "upgrade it, or set `minimum_auth_version: 2` here, under which minions can pose as each other";
            return Err(Error::new(ErrorKind::Config, message).with_hint(hint));
        }
        // As in Salt, a minion's own setting outweighs what the master says, for one behind address translation.
        let port = self.config.given("publish_port").or(load.get("publish_port"));
        let publish_port =
            port.and_then(|port| port.to_string().parse().ok()).ok_or_else(|| malformed("publish_port"))?;
        Ok(Credentials {
            master,
            fleet: unwrap("aes")?.ok_or_else(|| malformed("aes"))?,
            session,
            publish_port,
        })
    }

    /// A key that was encrypted to this minion.
    pub fn unwrap_key(&self, wrapped: &Data) -> Result<Crypticle> {
        Crypticle::from_key_string(&self.key.decrypt(self.encryption, bytes_of(wrapped).unwrap_or_default())?)
    }
}

/// One request and its reply. The error is `Unavailable` if the connection breaks.
pub(super) async fn exchange(socket: &mut Socket, request: &Data) -> Result<Data> {
    socket.send(&[&[], &msgpack::pack(request)]).await.map_err(lost)?;
    msgpack::unpack(&socket.receive_payload().await.map_err(lost)?)
}

pub(super) fn lost(error: Error) -> Error {
    let kind = if error.kind() == ErrorKind::Os { ErrorKind::Unavailable } else { error.kind() };
    error.reword(kind, str::to_owned)
}

/// Words that nothing vouches for, made fit for a log.
pub(super) fn quoted(words: &str) -> String {
    brine_value::str_repr(&words.chars().take(200).collect::<String>()).to_string()
}

pub(super) fn malformed(field: &str) -> Error {
    Error::new(ErrorKind::Value, format!("The master's message has no usable '{field}'"))
}
