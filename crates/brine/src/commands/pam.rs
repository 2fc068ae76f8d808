//! `brine pam`: asks PAM about one login, for the master that started it.

use std::process::ExitCode;

use brine_value::Result;

use crate::cli::{self, Invocation};

pub fn run(_: Invocation) -> Result<ExitCode> {
    cli::say(brine_eauth::pam::answer(std::io::stdin())?);
    Ok(ExitCode::SUCCESS)
}
