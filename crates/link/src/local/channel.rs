//! A function's way to a daemon, from another process.

use std::time::Duration;

use brine_protocol::client::Command;
use brine_runners::{Answers, MasterChannel};
use brine_runtime::Job;
use brine_value::Result;

use super::{Address, Client};

const CANCEL_CHECK: Duration = Duration::from_millis(200);

pub struct SocketChannel(pub Address);

impl MasterChannel for SocketChannel {
    fn send(&self, command: Command, job: &Job) -> Result<Answers> {
        let (mut client, cancel) = (Client::send_to(&self.0, &command)?, job.cancel.clone());
        let mut next = move || {
            while !client.has_answer_within(CANCEL_CHECK)? {
                cancel.check()?;
            }
            client.next_answer()
        };
        Ok(Box::new(std::iter::from_fn(move || next().transpose())))
    }
}
