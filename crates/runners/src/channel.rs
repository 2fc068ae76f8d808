//! The way from a function to a running daemon.

use brine_protocol::client::{Answer, Command};
use brine_runtime::{Job, Node, View};
use brine_value::{Error, ErrorKind, Result, bail};

/// What the master says to one command. It ends without `Done`, and gives `Failed` as an error.
pub type Answers = Box<dyn Iterator<Item = Result<Answer>>>;

/// The master's socket, or the master itself. Whoever holds one commands the whole fleet.
pub trait MasterChannel: Send + Sync {
    /// The error is of the kind `Unavailable` if no master is running. Cancelling `job` ends the waiting.
    fn send(&self, command: Command, job: &Job) -> Result<Answers>;
}

/// Attached to a minion's node: the way to that minion's daemon.
pub struct MinionChannel(pub Box<dyn MasterChannel>);

/// [`Answers`] from a source of all that a daemon says.
pub fn answers(mut receive: impl FnMut() -> Option<Answer> + 'static) -> Answers {
    Box::new(std::iter::from_fn(move || match receive()? {
        Answer::Done {} => None,
        Answer::Failed { message } | Answer::Refused { message, .. } => {
            Some(Err(Error::new(ErrorKind::Execution, message)))
        }
        answer => Some(Ok(answer)),
    }))
}

/// `node`, on which runners reach the master through `channel`.
pub fn attach(node: Node, channel: impl MasterChannel + 'static) -> Node {
    let channel: Box<dyn MasterChannel> = Box::new(channel);
    Node { attachments: node.attachments.clone().with(channel), ..node }
}

pub(crate) fn is_attached(view: &View) -> bool {
    view.config().role() == brine_config::Role::Master
        && view.node().attachments.get::<Box<dyn MasterChannel>>().is_some()
}

/// Sends a command. It has been carried out only once its answers have been read to the end.
pub fn ask(view: &View, mut command: Command) -> Result<Answers> {
    if let Command::Submit { job } = &mut command {
        job.call.mark_secrets(&view.node().secrets());
        job.handling.secrets = view.finder().found_in(&job.call.flat_arguments());
    }
    let Some(channel) = view.node().attachments.get::<Box<dyn MasterChannel>>() else {
        bail!(Unavailable, "'{}' can only run on a master", view.job().function);
    };
    channel.send(command, view.job())
}

/// As [`ask`], of the minion whose node this is.
pub fn ask_minion(view: &View, command: Command) -> Result<Answers> {
    let Some(MinionChannel(channel)) = view.node().attachments.get() else {
        bail!(Unavailable, "'{}' needs a running minion", view.job().function);
    };
    channel.send(command, view.job())
}

/// Sends a command that has no answers, and waits until it is done.
pub fn carry_out(view: &View, command: Command) -> Result<()> {
    ask(view, command)?.try_for_each(|answer| answer.map(drop))
}
