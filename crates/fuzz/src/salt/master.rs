//! A master in this process, on loopback and in a temporary folder, with one Salt minion signed in.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use brine_config::{Config, Role};
use brine_link::rsa::{Digest, RsaPrivate};
use brine_link::{Identity, Listener, PkiDir, key_store, pem};
use brine_master::Master;
use brine_runtime::Node;
use brine_saltwire::msgpack::{binary, bytes_of, pack, unpack};
use brine_saltwire::zmtp::SocketType;
use brine_saltwire::{Clients, Crypticle, SaltPorts, Socket, random_hex};
use brine_store::SqliteStore;
use brine_value::{Data, Result};
use tempfile::TempDir;
use tokio::net::TcpStream;
use tokio::runtime::{Builder, Runtime};

const ID: &str = "web1";
const SETTINGS: &str = "{root_dir: ROOT, id: master, interface: 127.0.0.1, ret_port: 0, publish_port: 0,
    file_roots: {base: [ROOT/salt]}, pillar_roots: {base: [ROOT/pillar]}, auto_accept: true, max_minions: 4,
    minimum_auth_version: 2, allow_minion_key_revoke: false, file_recv: true, peer: {'.*': ['.*']}}";

/// It starts on first use.
static RIG: Mutex<Option<(Runtime, Visitor, TempDir)>> = Mutex::new(None);

pub enum Wrapping {
    None,
    FromClient,
    Sealed { version: i64 },
}

struct Visitor {
    address: SocketAddr,
    socket: Option<Socket>,
    client_key: Data,
    /// For versions 2 and 3.
    keys: Vec<Crypticle>,
}

/// Whether the master took the request.
pub fn ask(wrapping: Wrapping, load: &Data) -> bool {
    let mut rig = RIG.lock().expect("no run has failed");
    let (runtime, visitor, _) = rig.get_or_insert_with(|| {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().expect("a runtime");
        let folder = TempDir::new().expect("a temporary folder");
        let visitor = runtime.block_on(start(&folder)).expect("the master starts");
        (runtime, visitor, folder)
    });
    let reply = runtime.block_on(visitor.exchange(&visitor.wrap(wrapping, load)));
    reply.is_ok_and(|reply| reply != "bad load".into())
}

/// Ends the master, and removes its folder.
pub fn stop() {
    RIG.lock().expect("no run has failed").take();
}

async fn start(folder: &TempDir) -> Result<Visitor> {
    let root = folder.path();
    let settings = brine_yaml::load(&SETTINGS.replace("ROOT", &root.to_string_lossy()))?;
    let config = Arc::new(Config::from_settings(Role::Master, &settings.freeze()?.thaw_dict())?);
    std::fs::create_dir_all(root.join("salt/a")).expect("a folder to serve");
    std::fs::write(root.join("salt/a/b"), "text").expect("a file to serve");
    PkiDir::new(&config).create()?;
    let identity = Identity::of(&config)?;
    let (listener, ports) = (Listener::bind(&config, &identity)?, SaltPorts::bind(&config)?);
    let store = Arc::new(SqliteStore::open(&root.join("store"))?);
    let master = Master::start(node(&config), store, key_store(&config)).await?;
    let (annex, serving) = ports.serve(&master, Clients::open(&config, &master)?.0)?;
    let client_key = client_key(&config).expect("the master has a key for its clients");
    let mut visitor = Visitor { address: listener.address()?, socket: None, client_key, keys: Vec::new() };
    tokio::spawn(serving);
    tokio::spawn(listener.serve(master, annex));
    // Making a key is slow, so the minion has the master's.
    visitor.sign_in(&pem::encode_public(identity.public_key()), &RsaPrivate::of(&config)?).await?;
    Ok(visitor)
}

/// It has no functions, so no request can run one.
fn node(config: &Arc<Config>) -> Node {
    Node {
        id: "master".into(),
        config: config.clone(),
        registry: Arc::default(),
        grains: Arc::new(brine_grains::Grains::new(config.clone(), "master".into())),
        pillar: Arc::new(brine_pillar::LocalPillar::new(config)),
        files: brine_fileserver::configured(config),
        renderer: Arc::new(brine_render::Renderers::new()),
        mine: None,
        attachments: Default::default(),
    }
}

fn client_key(config: &Config) -> Option<Data> {
    let mut files = config.path("cachedir").read_dir().ok()?.flatten();
    let file = files.find(|file| file.file_name().to_string_lossy().ends_with("_key"))?;
    std::fs::read(file.path()).ok().map(binary)
}

impl Visitor {
    async fn sign_in(&mut self, public: &str, private: &RsaPrivate) -> Result<()> {
        let load = Data::map([("cmd", "_auth"), ("id", ID), ("pub", public), ("nonce", &random_hex()?)]);
        let reply = self.exchange(&envelope("clear", 3, load)).await?;
        let field = |map: &Data, name| map.get(name).and_then(bytes_of).unwrap_or_default().to_vec();
        let welcome = unpack(&field(&reply, "load"))?;
        for name in ["aes", "session"] {
            self.keys
                .push(Crypticle::from_key_string(&private.decrypt(Digest::Sha1, &field(&welcome, name))?)?);
        }
        Ok(())
    }

    fn wrap(&self, wrapping: Wrapping, load: &Data) -> Data {
        // The first of two equal keys counts.
        let with = |fields: &[(&str, Data)]| {
            let fields = fields.iter().map(|(name, value)| (Data::from(*name), value.clone()));
            Data::map(fields.chain(load.as_map().unwrap_or_default().iter().cloned()))
        };
        match wrapping {
            Wrapping::None => load.clone(),
            Wrapping::FromClient => envelope("clear", 3, with(&[("key", self.client_key.clone())])),
            Wrapping::Sealed { version } => {
                let nonce = random_hex().expect("random bytes");
                let fresh = with(&[("nonce", nonce.into()), ("ts", brine_master::now().into())]);
                let sealed = self.keys[version as usize - 2].seal(&fresh, "").expect("a sealed load");
                envelope("aes", version, binary(sealed))
            }
        }
    }

    /// The master may hang up on a request, but must then take a new connection.
    async fn exchange(&mut self, envelope: &Data) -> Result<Data> {
        let mut socket = match self.socket.take() {
            Some(socket) => socket,
            None => {
                let stream = TcpStream::connect(self.address).await.expect("the master listens");
                Socket::open(stream, SocketType::Req, false).await.expect("the master greets")
            }
        };
        socket.send(&[b"", &pack(envelope)]).await?;
        let reply = socket.receive_payload().await?;
        self.socket = Some(socket);
        Ok(unpack(&reply).expect("the master answers in msgpack"))
    }
}

fn envelope(encryption: &str, version: i64, load: Data) -> Data {
    Data::map([("enc", encryption.into()), ("version", version.into()), ("id", ID.into()), ("load", load)])
}
