//! Opens a request, works out whose it is, and seals its reply.

use std::net::IpAddr;
use std::sync::Arc;

use brine_link::rsa::RsaPublic;
use brine_master::{now, off_thread};
use brine_protocol::{MinionId, PublicKey, frame};
use brine_value::{Data, Result, bail};

use super::load::Load;
use super::secrets::Novelty;
use super::session::Session;
use super::sign_in::Algorithms;
use super::{Service, by_size};
use crate::Crypticle;
use crate::msgpack::{binary, pack};

/// The first with a key for each minion.
pub(super) const SESSION_VERSION: i64 = 3;
pub(super) const NONCE_LENGTH: usize = 32;
/// What a minion's `tok` signs.
const TOKEN_TEXT: &[u8] = b"salt";

/// A request whose sender is known.
pub(super) struct Proven {
    pub session: Arc<Session>,
    pub load: Load,
    pub version: i64,
    /// The minion is trying again, or someone is replaying it.
    pub is_repeated: bool,
    crypticle: Crypticle,
    algorithms: Algorithms,
    nonce: String,
}

impl Service {
    pub(super) fn check_version(&self, envelope: &Load) -> Result<i64> {
        let (version, minimum) = (envelope.int("version").unwrap_or_default(), self.settings.minimum_version);
        if version < minimum {
            bail!(
                Value,
                "It speaks version {version} of Salt's protocol, and minimum_auth_version requires {minimum}"
            );
        }
        Ok(version)
    }

    /// `None` means that the sender lacks the current key, and should sign in.
    pub(super) async fn open(&self, envelope: Load, source: IpAddr) -> Result<Option<Proven>> {
        let version = self.check_version(&envelope)?;
        let Ok(algorithms) = Algorithms::of(&envelope) else { bail!(Value, "It names an unknown algorithm") };
        let (crypticle, sender) = if version < SESSION_VERSION {
            (self.secrets.fleet_key()?.crypticle.clone(), None)
        } else {
            let id = MinionId::new(envelope.need("id", Load::text)?)?;
            let Some(key) = self.master.accepted_key(&id) else { return Ok(None) };
            (self.secrets.session_key(&id, &key)?, Some((id, key)))
        };
        let (size, opener) = (envelope.need("load", Load::bytes)?.len(), crypticle.clone());
        let opened = by_size(size, move || opener.open(envelope.need("load", Load::bytes)?, "")).await?;
        let Some(load) = opened.map(Load) else { return Ok(None) };
        let Some((id, key)) = sender.map_or_else(|| self.claimed_sender(&load, source), |it| Ok(Some(it)))?
        else {
            return Ok(None);
        };
        if load.get("id").is_some_and(|named| named.as_str() != Some(&id)) {
            bail!(Value, "Minion {id} named another minion in its request");
        }
        let nonce = load.need("nonce", Load::text)?.to_owned();
        let time = (version >= SESSION_VERSION).then(|| load.need("ts", Load::int)).transpose()?;
        let novelty = self.judge_age(&id, &nonce, time)?;
        let session = self.session(&id, key).await?;
        if novelty == Novelty::New {
            self.sessions.note_address(source, &id);
        }
        let is_repeated = novelty == Novelty::Repeated;
        Ok(Some(Proven { session, load, version, is_repeated, crypticle, algorithms, nonce }))
    }

    fn judge_age(&self, id: &MinionId, nonce: &str, time: Option<i64>) -> Result<Novelty> {
        if nonce.len() != NONCE_LENGTH {
            bail!(Value, "The nonce of minion {id} is not {NONCE_LENGTH} characters");
        }
        if let (Some(time), Some(life)) = (time, self.settings.request_life)
            && now().saturating_sub(time) > life
        {
            bail!(Value, "A request from {id} is older than the request_server_ttl of {life} seconds");
        }
        match self.secrets.note(id, nonce, time) {
            Novelty::Stale => bail!(
                Value,
                "A request from {id} is older than its earlier ones: a replay, or its clock went back"
            ),
            novelty => Ok(novelty),
        }
    }

    /// Under version 2 any minion could have sealed the request. Its word is taken as far as Salt takes it, but
    /// never for a minion that is connected with a better version.
    fn claimed_sender(&self, load: &Load, source: IpAddr) -> Result<Option<(MinionId, PublicKey)>> {
        if super::files::is_reading(load.command()) && load.get("id").is_none() {
            // These name nobody, and every minion gets the same answer.
            return Ok(self
                .sessions
                .last_at(source)
                .map(|session| (session.id().clone(), session.key.clone())));
        }
        let id = MinionId::new(load.need("id", Load::text)?)?;
        let Some(key) = self.master.accepted_key(&id) else { return Ok(None) };
        if self.sessions.get(&id).and_then(|it| it.route()).is_some_and(|it| it.version >= SESSION_VERSION) {
            bail!(
                Value,
                "Minion {id} is connected with version {SESSION_VERSION}, so version 2 is refused for it"
            );
        }
        let is_vouched = match load.bytes("tok") {
            Some(token) => RsaPublic::new(&key)?.verifies_x931(TOKEN_TEXT, token),
            None => matches!(load.command(), "_return" | "_pillar" | "_master_tops"),
        };
        if !is_vouched {
            bail!(Value, "A request in the name of {id} lacks its token");
        }
        Ok(Some((id, key)))
    }

    pub(super) async fn seal(self: &Arc<Self>, request: Proven, reply: Data) -> Result<Vec<u8>> {
        frame::check_size(&reply)?;
        if request.load.command() == "_pillar" {
            let service = self.clone();
            return off_thread(move || service.seal_pillar(&request, reply)).await;
        }
        let size = frame::packed_size(&reply)?;
        by_size(size, move || Ok(pack(&binary(request.crypticle.seal(&reply, &request.nonce)?)))).await
    }

    /// A pillar is signed, and has a key of its own that is encrypted to the minion.
    fn seal_pillar(&self, request: &Proven, pillar: Data) -> Result<Vec<u8>> {
        let (crypticle, Algorithms { encryption, signing }) = (Crypticle::generate()?, request.algorithms);
        let key = binary(
            RsaPublic::new(&request.session.key)?.encrypt(encryption, crypticle.key_string().as_bytes())?,
        );
        let data = pack(&Data::map([
            ("key", key.clone()),
            ("pillar", pillar),
            ("nonce", request.nonce.as_str().into()),
        ]));
        let signature = self.own_key.private.sign(signing, &data)?;
        let sealed = crypticle.seal(&Data::map([("data", binary(data)), ("sig", binary(signature))]), "")?;
        Ok(pack(&Data::map([("key", key), ("pillar", binary(sealed))])))
    }
}
