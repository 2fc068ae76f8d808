//! Salt's local interfaces on Brine's master, for programs that use `salt.client` or `salt.utils.event`.

mod commands;
mod job_cache;
mod sockets;

use std::convert::Infallible;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use brine_config::Config;
use brine_host::{Access, Host, Writer, private, read_regular};
use brine_master::Master;
use brine_value::{Result, bail};

use self::job_cache::JobCache;
use self::sockets::{EventSockets, Usher};
use crate::Crypticle;

pub struct Clients {
    master: Arc<Master>,
    /// Whoever can read its file may command the fleet.
    key: Vec<u8>,
    /// Of the account that owns that file.
    uid: u32,
    usher: Usher,
    job_cache: Arc<JobCache>,
}

impl Clients {
    /// Gives what answers their commands, and the future that serves their sockets. Where the sockets or the key
    /// cannot be made, it only warns: the fleet does not need them. It must be called within a runtime.
    pub fn open(
        config: &Config,
        master: &Arc<Master>,
    ) -> Result<(Option<Arc<Self>>, impl Future<Output = Infallible> + use<>)> {
        let is_framed = match config.text("event_socket_framing").as_deref() {
            None | Some("bare") => false,
            Some("length") => true,
            Some(other) => {
                bail!(Config, "The event_socket_framing '{other}' is not known: use bare or length")
            }
        };
        let opened = Self::bind(config, master, is_framed)
            .inspect_err(|error| log::warn!("Salt's Python clients cannot use this master: {error}"))
            .ok();
        let clients = opened.as_ref().map(|(clients, _)| clients.clone());
        let serving = async move {
            let Some((clients, sockets)) = opened else { return std::future::pending().await };
            tokio::select! {
                never = sockets.serve() => never,
                never = clients.job_cache.keep_pruned() => never,
            }
        };
        Ok((clients, serving))
    }

    fn bind(config: &Config, master: &Arc<Master>, is_framed: bool) -> Result<(Arc<Self>, EventSockets)> {
        let ((key, uid), job_cache) = (key_of_own_user(config)?, Arc::new(JobCache::new(config)?));
        let sockets = EventSockets::bind(config, master.clone(), is_framed)?;
        Ok((Arc::new(Self { master: master.clone(), key, uid, usher: sockets.usher(), job_cache }), sockets))
    }
}

/// Programs read it once, so it outlasts a restart, unless others may have read it too.
fn key_of_own_user(config: &Config) -> Result<(Vec<u8>, u32)> {
    let host = Host::default();
    let Some(user) = host.accounts().current_user() else { bail!(Os, "The master's account has no name") };
    let folder = config.path("cachedir");
    let path = folder.join(format!(".{}_key", user.name));
    let is_private = path
        .symlink_metadata()
        .is_ok_and(|it| it.is_file() && it.uid() == user.uid && it.mode() & 0o077 == 0);
    if let Some(key) = is_private.then(|| read_regular(&path)).transpose()?
        && Crypticle::from_key_string(&key).is_ok()
    {
        return Ok((key, user.uid));
    }
    let key = Crypticle::generate()?.key_string();
    private::create_directory(&folder)?;
    Writer::new(&host).remove(&path)?;
    Writer::new(&host).replace_file(&path, &key, Access::PRIVATE_FILE)?;
    Ok((key.into_bytes(), user.uid))
}
