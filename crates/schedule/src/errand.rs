//! What the `schedule` module asks of the running minion.

use brine_protocol::frame::{pack, unpack};
use brine_runtime::View;
use brine_value::{Data, ErrorKind, Result, Str, bail};
use serde::{Deserialize, Serialize};

use crate::book::Edit;

pub(crate) const DUTY: &str = "schedule";

#[derive(Serialize, Deserialize)]
pub(crate) enum Errand {
    /// Gives the book's `own` and `pillar`.
    Read {},
    Edit {
        edits: Vec<Edit>,
        persist: bool,
    },
    Run {
        key: Str,
    },
    /// Gives Salt's notes on an entry, with times in seconds since 1970.
    Status {
        key: Str,
    },
    RefreshPillar {},
}

impl Errand {
    /// `None` if no minion is running.
    pub fn ask(&self, view: &View) -> Result<Option<Data>> {
        match brine_minion::ask_duty(view, DUTY, Data::Bytes(pack(self)?.into())) {
            Err(error) if error.kind() == ErrorKind::Unavailable => {
                log::warn!("No minion is running to keep a schedule; with offline=True its file is used");
                Ok(None)
            }
            answer => answer.map(Some),
        }
    }

    pub fn read(request: &Data) -> Result<Self> {
        let Data::Bytes(bytes) = request else { bail!(Value, "The request is not one for the scheduler") };
        unpack(bytes)
    }
}
