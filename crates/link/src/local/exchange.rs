//! A command's side, for a process that has many under way at once.

use brine_protocol::client::{Answer, Command};
use brine_protocol::{MASTER_TOO_OLD, Protocol};
use brine_value::{Error, Result, bail};
use tokio::net::UnixStream;

use super::Address;
use crate::stream::{self, Reader};

/// One command, whose answers are still to be read. Dropping it stops the waiting.
pub struct Exchange(Reader<UnixStream>);

impl Exchange {
    pub async fn begin(Address { path, daemon }: &Address, command: &Command) -> Result<Self> {
        let failed = |cause| Error::io(format_args!("reach the {daemon} at {}", path.display()), cause);
        let (mut reader, mut writer) = stream::split(UnixStream::connect(path).await.map_err(failed)?);
        writer.send(&Protocol::CLIENT.greeting()).await?;
        if Protocol::CLIENT.check(&reader.next().await?)? < command.since() {
            bail!(Execution, "{MASTER_TOO_OLD}");
        }
        writer.send(command).await?;
        reader.trust();
        Ok(Self(reader))
    }

    /// If this is dropped, no answer is lost.
    pub async fn next(&mut self) -> Result<Answer> {
        self.0.next_patiently().await
    }
}
