//! Why a host gave no answer, in the shapes that Salt gives to that.

use brine_protocol::JobReturn;
use brine_value::{Data, Error};

use crate::connection::Remains;

/// What `ssh` exits with for a failure of its own.
const SSH_FAILED: i32 = 255;
/// Salt's status for a question that it will not answer.
const UNANSWERED: i32 = 254;

pub(crate) struct Failure {
    pub error: Error,
    pub remains: Remains,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, remains: Remains::default() }
    }
}

impl Failure {
    pub fn summary(&self) -> String {
        format!("{}\n{}", self.error, self.remains.stderr).trim_end().into()
    }

    pub fn is_denied(&self) -> bool {
        self.remains.is_denied()
    }

    pub fn into_return(self) -> JobReturn {
        let Self { error, remains } = self;
        if remains.stdout.is_empty() && remains.stderr.is_empty() {
            return JobReturn::failure(error.to_string());
        }
        remains.login_failure().unwrap_or_else(|| {
            Remains { status: remains.status.max(1), ..remains }.described(Some(&error.to_string()))
        })
    }
}

impl Remains {
    pub fn is_denied(&self) -> bool {
        self.status == SSH_FAILED && self.stderr.contains("Permission denied (")
    }

    /// `None` if `ssh` got in, or failed in a way that has no shape of its own.
    pub fn login_failure(&self) -> Option<JobReturn> {
        if let Some(question) = &self.unknown_host {
            let advice = "The host key needs to be accepted, to auto accept run salt-ssh with the -i flag:";
            let stdout = format!("{advice}\n{question}");
            return Some(Self { stdout, status: UNANSWERED, ..Self::default() }.into_return());
        }
        let is_unreachable = self.status == SSH_FAILED && self.stderr.starts_with("ssh:");
        let failure = || JobReturn { retcode: SSH_FAILED, ..JobReturn::failure(self.stderr.trim_end()) };
        (is_unreachable || self.is_denied()).then(failure)
    }

    /// As the answer of a command that ran.
    pub fn into_return(self) -> JobReturn {
        let problem = (self.status != 0).then_some("The command resulted in a non-zero exit code");
        self.described(problem)
    }

    fn described(self, problem: Option<&str>) -> JobReturn {
        let stderr = self.stderr.lines().collect::<Vec<_>>().join("\n");
        let streams = [("stdout", self.stdout.into()), ("stderr", stderr.into())];
        let rest = [("retcode", self.status.into()), ("parsed", Data::None)];
        let value = Data::map(streams.into_iter().chain(rest).chain(problem.map(|it| ("_error", it.into()))));
        JobReturn { value, retcode: self.status, outputter: None, ..JobReturn::default() }
    }
}
