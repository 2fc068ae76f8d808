//! What happens to a job, on its way to the operator. One who stalls holds up no minion, and little memory.

use brine_protocol::client::{Absence, Answer};
use brine_protocol::{Activity, Jid, JobReturn, MinionId};
use brine_value::{Data, Result};
use tokio::sync::mpsc;

use crate::Master;
use crate::commands::Answers;

/// Behind this many items, a return is left in the store until its turn comes, and a step is dropped.
const MAX_BACKLOG: usize = 64;

pub(crate) enum News {
    /// A batch has let these targets go.
    Started(Vec<MinionId>),
    Returned {
        id: MinionId,
        failed: bool,
        result: Option<JobReturn>,
    },
    Missing(MinionId, Absence),
    Activity(MinionId, Activity),
}

impl News {
    pub fn returned(id: MinionId, result: JobReturn) -> Self {
        Self::Returned { id, failed: result.retcode != 0, result: Some(result) }
    }

    pub fn target(&self) -> Option<&MinionId> {
        match self {
            Self::Started(_) | Self::Activity(..) => None,
            Self::Returned { id, .. } | Self::Missing(id, _) => Some(id),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Feed(mpsc::Sender<News>);

/// It has room for all that can happen to so many targets.
pub(crate) fn channel(targets: usize) -> (Feed, mpsc::Receiver<News>) {
    let (sender, receiver) = mpsc::channel(3 * targets + MAX_BACKLOG + 1);
    (Feed(sender), receiver)
}

impl Feed {
    pub fn push(&self, mut news: News) {
        match &mut news {
            _ if self.0.max_capacity() - self.0.capacity() < MAX_BACKLOG => {}
            News::Returned { result, .. } => {
                // The store has only the masks of one that shows secrets.
                result.take_if(|it| !matches!(it.value, Data::None | Data::Bool(_)) && !it.secrets.is_true());
            }
            News::Activity(_, Activity::Step { .. }) => return,
            _ => {}
        }
        drop(self.0.try_send(news));
    }

    pub async fn unwanted(&self) {
        self.0.closed().await;
    }
}

impl Master {
    /// Passes the news on until it ends or the operator leaves.
    pub(crate) async fn tell(
        &self,
        jid: &Jid,
        mut news: mpsc::Receiver<News>,
        answers: &Answers,
    ) -> Result<()> {
        let mut items = Vec::new();
        loop {
            let count = tokio::select! {
                count = news.recv_many(&mut items, MAX_BACKLOG) => count,
                () = answers.unwanted() => 0,
            };
            if count == 0 {
                return Ok(());
            }
            for answer in self.word(jid, std::mem::take(&mut items)).await? {
                answers.give(answer).await?;
            }
        }
    }

    async fn word(&self, jid: &Jid, items: Vec<News>) -> Result<Vec<Answer>> {
        let is_bare = |item: &&News| matches!(item, News::Returned { result: None, .. });
        let bare: Vec<_> = items.iter().filter(is_bare).filter_map(News::target).cloned().collect();
        let stored =
            if bare.is_empty() { Vec::new() } else { self.store.named_targets(jid.clone(), bare).await? };
        let stored_result = |id: &MinionId| stored.iter().find(|it| it.id == *id)?.result.clone();
        let answer = |item| match item {
            News::Started(ids) => Answer::Started { ids },
            News::Activity(id, activity) => Answer::Activity { id, activity },
            News::Missing(id, absence) => self.missing(id, absence),
            News::Returned { id, result, .. } => {
                let pruned = || JobReturn::failure("The return was pruned from the job history");
                Answer::Return { result: result.or_else(|| stored_result(&id)).unwrap_or_else(pruned), id }
            }
        };
        Ok(items.into_iter().map(answer).collect())
    }

    pub(crate) fn missing(&self, id: MinionId, absence: Absence) -> Answer {
        Answer::Missing {
            last_seen: self.roster.last_seen(&id),
            syndic: self.absent_syndic(&id),
            id,
            absence,
        }
    }
}
