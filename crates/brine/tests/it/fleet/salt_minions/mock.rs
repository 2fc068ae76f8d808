//! A Salt minion that is driven one message at a time.

use std::time::Duration;

use brine_link::rsa::{Digest, RsaPrivate};
use brine_link::{Identity, pem};
use brine_saltwire::msgpack::{binary, bytes_of, pack, unpack};
use brine_saltwire::zmtp::{self, SocketType};
use brine_saltwire::{Crypticle, Socket, random_hex};
use brine_value::{Data, Result};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::super::rig::{Fleet, parse, until};

pub struct Mock {
    pub id: String,
    port: u16,
    public: String,
    pub private: RsaPrivate,
    pub fleet_key: Crypticle,
    pub session_key: Crypticle,
}

/// A subscription to jobs.
pub struct Feed(pub Socket);

pub fn data(json: &str) -> Data {
    parse(json).freeze().unwrap()
}

pub fn with(map: &Data, fields: &[(&str, Data)]) -> Data {
    let merged = map.thaw_dict();
    merged.update(&Data::map(fields.iter().cloned()).thaw_dict());
    brine_value::Value::from(merged).freeze().unwrap()
}

pub async fn patiently<T>(work: impl Future<Output = T>) -> T {
    timeout(Duration::from_secs(60), work).await.unwrap()
}

pub async fn connect(port: u16, socket_type: SocketType) -> Socket {
    let stream = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
    Socket::open(stream, socket_type, false).await.unwrap()
}

/// Sends one request on a new connection.
pub async fn exchange(port: u16, envelope: &Data) -> Result<Data> {
    let mut socket = connect(port, SocketType::Req).await;
    socket.send(&[b"", &pack(envelope)]).await?;
    unpack(&patiently(socket.receive_payload()).await?)
}

impl Mock {
    /// With the key that a Brine minion on the node of this name would use.
    pub fn new(fleet: &Fleet, id: &str) -> Self {
        let folder = fleet.path(&format!("{id}/etc/salt/pki/minion"));
        let public =
            pem::encode_public(Identity::load_or_create(&folder, "minion", 2048).unwrap().public_key());
        let private = RsaPrivate::load(&folder.join("minion.pem")).unwrap();
        let [fleet_key, session_key] = [(); 2].map(|()| Crypticle::generate().unwrap());
        Self { id: id.into(), port: fleet.port, public, private, fleet_key, session_key }
    }

    /// Signed in, and subscribed to its jobs.
    pub async fn ready(fleet: &Fleet, id: &str) -> (Self, Feed) {
        let mut mock = Self::new(fleet, id);
        assert_eq!(mock.sign_in().await, None);
        mock.ask_for_pillar("Mock", "base").await;
        let feed = mock.subscribe(fleet, "Mock", data("[]")).await;
        (mock, feed)
    }

    /// Answers the master's probes with this `os` grain, and these running jobs.
    pub async fn subscribe(&self, fleet: &Fleet, os: &str, running: Data) -> Feed {
        let mut feed = Feed::open(fleet).await;
        let who = feed.next(&self.fleet_key).await.unwrap();
        self.ask(&returning(&who, running)).await.unwrap();
        let grains = feed.next(&self.fleet_key).await.unwrap();
        self.ask_for_pillar(os, "base").await;
        self.ask(&returning(&grains, data("[]"))).await.unwrap();
        until("it takes jobs", || {
            fleet.out("run manage.up --out=json").contains(&format!("\"{}\"", self.id))
        });
        feed
    }

    pub async fn ask_for_pillar(&self, os: &str, pillarenv: &str) {
        let load = format!(r#"{{"cmd": "_pillar", "grains": {{"os": "{os}"}}, "pillarenv": "{pillarenv}"}}"#);
        exchange(self.port, &self.envelope(&data(&load))).await.unwrap();
    }

    pub fn sign_in_request(&self, version: i64) -> Data {
        let nonce = random_hex().unwrap();
        let load = [("cmd", "_auth"), ("id", &self.id), ("pub", &self.public), ("nonce", &nonce)];
        Data::map([("enc", "clear".into()), ("version", version.into()), ("load", Data::map(load))])
    }

    /// Gives the master's `ret` unless it was let in.
    pub async fn sign_in(&mut self) -> Option<Data> {
        let reply = exchange(self.port, &self.sign_in_request(3)).await.unwrap();
        let load = unpack(bytes_of(reply.get("load").unwrap()).unwrap()).unwrap();
        if let Some(verdict) = load.get("ret") {
            return Some(verdict.clone());
        }
        let text =
            |name| self.private.decrypt(Digest::Sha1, bytes_of(load.get(name).unwrap()).unwrap()).unwrap();
        [self.fleet_key, self.session_key] =
            ["aes", "session"].map(|name| Crypticle::from_key_string(&text(name)).unwrap());
        None
    }

    /// The fields of `load` win over the usual ones.
    pub fn envelope_for(&self, version: i64, load: &Data) -> Data {
        let usual = [
            ("id", self.id.as_str().into()),
            ("ts", brine_master::now().into()),
            ("nonce", Data::from(random_hex().unwrap())),
        ];
        let given: Vec<_> = load
            .as_map()
            .unwrap()
            .iter()
            .map(|(name, value)| (name.as_str().unwrap(), value.clone()))
            .collect();
        let key = if version < 3 { &self.fleet_key } else { &self.session_key };
        let sealed = binary(key.seal(&with(&Data::map(usual), &given), "").unwrap());
        Data::map([
            ("enc", "aes".into()),
            ("version", version.into()),
            ("id", self.id.as_str().into()),
            ("load", sealed),
        ])
    }

    pub fn envelope(&self, load: &Data) -> Data {
        self.envelope_for(3, load)
    }

    /// `None` if the master answers that it should sign in.
    pub async fn ask_with(&self, version: i64, load: &Data) -> Option<Data> {
        let nonce = random_hex().unwrap();
        let envelope = self.envelope_for(version, &with(load, &[("nonce", nonce.as_str().into())]));
        let reply = exchange(self.port, &envelope).await.unwrap();
        let key = if version < 3 { &self.fleet_key } else { &self.session_key };
        (reply != "bad load".into()).then(|| key.open(bytes_of(&reply).unwrap(), &nonce).unwrap().unwrap())
    }

    pub async fn ask(&self, load: &Data) -> Option<Data> {
        self.ask_with(3, load).await
    }
}

pub fn returning(job: &Data, value: Data) -> Data {
    Data::map([("cmd", "_return".into()), ("jid", job.get("jid").unwrap().clone()), ("return", value)])
}

impl Feed {
    pub async fn open(fleet: &Fleet) -> Self {
        let mut socket = connect(fleet.publish_port, SocketType::Sub).await;
        socket.send_encoded(&zmtp::subscribe(socket.peer(), b"")).await.unwrap();
        Self(socket)
    }

    /// The next job, probes included, or `None` if `key` does not open it.
    pub async fn next(&mut self, key: &Crypticle) -> Option<Data> {
        let payload = unpack(&patiently(self.0.receive_payload()).await.unwrap()).unwrap();
        key.open(bytes_of(payload.get("load").unwrap()).unwrap(), "").unwrap()
    }

    /// Whether the master closes it without sending anything more.
    pub async fn ends_empty(&mut self) -> bool {
        patiently(self.0.receive_payload()).await.is_err()
    }
}
