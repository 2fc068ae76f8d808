//! The way to the master on the syndic's own machine.

use std::time::Duration;

use brine_link::local::{Address, Exchange};
use brine_protocol::client::{Answer, Command};
use brine_protocol::syndic::{Errand, Told};
use brine_value::{Result, bail};
use tokio::time::timeout;

/// A master that hangs must not leave its minions looking connected.
const SILENCE_LIMIT: Duration = Duration::from_secs(60);

pub(crate) struct Lower(pub Address);

/// The answers to one errand.
pub(crate) struct Answers(Exchange);

impl Lower {
    pub async fn send(&self, errand: Errand) -> Result<Answers> {
        let begun = Exchange::begin(&self.0, &Command::Syndic(errand)).await;
        begun
            .map(Answers)
            .map_err(|error| error.with_hint("a syndic needs salt-master running on its own machine"))
    }

    pub async fn carry_out(&self, errand: Errand) -> Result<()> {
        self.send(errand).await?.next().await.map(drop)
    }

    pub async fn identity(&self) -> Result<i64> {
        match self.send(Errand::Identify {}).await?.next().await? {
            Some(Answer::Syndic(Told::Identity { number })) => Ok(number),
            _ => bail!(Value, "The syndic's own master did not identify itself"),
        }
    }
}

impl Answers {
    /// `None` once the errand is done.
    pub async fn next(&mut self) -> Result<Option<Answer>> {
        let cause = match timeout(SILENCE_LIMIT, self.0.next()).await {
            Ok(Ok(Answer::Done {})) => return Ok(None),
            Ok(Ok(Answer::Failed { message } | Answer::Refused { message, .. })) => message,
            Ok(Ok(answer)) => return Ok(Some(answer)),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("It has been silent for {} seconds", SILENCE_LIMIT.as_secs()),
        };
        bail!(Execution, "The syndic's own master failed it: {cause}")
    }
}
