//! Where an engine's events go.

use std::sync::Arc;

use brine_config::Config;
use brine_master::{Master, Operator};
use brine_minion::Post;
use brine_protocol::Event;
use brine_value::{Data, Error, ErrorKind, Result, Str};

#[derive(Clone)]
pub struct Bus {
    config: Arc<Config>,
    id: Str,
    daemon: Daemon,
}

#[derive(Clone)]
enum Daemon {
    Master(Arc<Master>),
    Minion(Post),
}

/// An event that an engine may fire.
pub struct Permitted(Event);

impl Bus {
    pub fn of_master(master: Arc<Master>) -> Self {
        let node = master.node();
        Self { config: node.config.clone(), id: node.id.clone(), daemon: Daemon::Master(master) }
    }

    pub fn of_minion(post: Post) -> Self {
        Self { config: post.config().clone(), id: post.id().to_string().into(), daemon: Daemon::Minion(post) }
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn id(&self) -> &Str {
        &self.id
    }

    /// In bytes.
    pub fn max_event_size(&self) -> usize {
        self.config.int("max_event_size").and_then(|size| size.try_into().ok()).unwrap_or_default()
    }

    /// Refuses the master's own tags, and those of any minion but this one: what an engine hears is not trusted.
    pub fn event(&self, tag: &str, data: Data) -> Result<Permitted> {
        let event = Event::new(tag, data);
        event.check_from(&self.id)?;
        Ok(Permitted(match &self.daemon {
            Daemon::Minion(post) if post.has_master() => Event::wrapped(&self.id, tag, event.data),
            _ => event,
        }))
    }

    /// Returns once the events are in the master's store or the minion's spool.
    pub async fn fire(&self, events: Vec<Permitted>) -> Result<()> {
        let events: Vec<_> = events.into_iter().map(|Permitted(event)| event).collect();
        match self.daemon.clone() {
            _ if events.is_empty() => Ok(()),
            Daemon::Master(master) => master.fire(&Operator::master(), events).await,
            Daemon::Minion(post) => tokio::task::spawn_blocking(move || post.send(events))
                .await
                .map_err(|cause| Error::new(ErrorKind::Execution, cause.to_string()))?,
        }
    }
}
