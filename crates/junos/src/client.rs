//! One turn on a device. Every wait has a time limit, and ends if the job is cancelled.

use std::cell::Cell;
use std::pin::pin;
use std::sync::MutexGuard;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use brine_host::Cancel;
use brine_netconf::{Dialect, Element, Error as LinkError, Login, Session, Spacing, Upload};
use brine_text::regex::Regex;
use tokio::runtime::Handle;

use crate::device::{Junos, Link};
use crate::facts::{self, Facts};
use crate::fault::{Attempt, Complaint, Fault, Refusal};
use crate::reply::Reply;

const CANCEL_POLL: Duration = Duration::from_millis(100);
const LOGIN_GAP: Duration = Duration::from_secs(1);
const MAX_BACK_OFF: Duration = Duration::from_secs(60);

const JUNOS: Dialect = Dialect {
    command: Some("xml-mode netconf need-trailer"),
    // Clusters leave this element open in the reply to a commit.
    repair: |text| {
        text.contains("<routing-engine").then(|| text.replace("<ok/>", "</routing-engine>\n<ok/>"))
    },
    ..Dialect::STANDARD
};

/// Which of the device's warnings do not fail a request.
#[derive(Clone, Default)]
pub enum Excused {
    #[default]
    None,
    All,
    Matching(Vec<Regex>),
}

impl Excused {
    fn covers(&self, complaint: &Complaint) -> bool {
        let matches =
            |regex: &Regex| regex.is_match(complaint.message.as_deref().unwrap_or("")).unwrap_or(false);
        match self {
            Self::None => false,
            Self::All => complaint.is_warning(),
            Self::Matching(patterns) => complaint.is_warning() && patterns.iter().any(matches),
        }
    }
}

pub struct Client<'a> {
    device: &'a Junos,
    cancel: &'a Cancel,
    pub link: MutexGuard<'a, Link>,
    /// For each request.
    pub timeout: Duration,
    pub spacing: Spacing,
    /// Only before the first request: a later one may count on what an earlier one did in its session.
    pub may_connect: bool,
}

impl Drop for Client<'_> {
    fn drop(&mut self) {
        let is_mid_sequence = self.link.is_locked || self.link.broken.is_some();
        self.device.is_mid_sequence.store(is_mid_sequence, Ordering::Relaxed);
    }
}

impl<'a> Client<'a> {
    pub fn new(device: &'a Junos, mut link: MutexGuard<'a, Link>, cancel: &'a Cancel) -> Self {
        if link.session.as_ref().is_some_and(Session::is_closed) {
            link.hang_up();
        }
        let (timeout, spacing) = (device.settings.timeout, device.settings.spacing);
        Self { device, cancel, link, timeout, spacing, may_connect: true }
    }

    pub fn host(&self) -> &'a str {
        &self.device.settings.login.host
    }

    pub fn facts(&mut self) -> Attempt<Facts> {
        if !self.device.facts().shown.is_true() {
            self.connect()?;
        }
        Ok(self.device.facts().clone())
    }

    pub fn refresh_facts(&mut self) -> Attempt<()> {
        if self.link.session.is_none() {
            return self.connect();
        }
        let facts = facts::gather(self, false)?;
        *self.device.facts() = facts;
        Ok(())
    }

    /// While a device is failing, most jobs get its last error at once, and cause no login.
    pub fn connect(&mut self) -> Attempt<()> {
        if self.link.session.is_some() {
            self.may_connect = false;
            return Ok(());
        }
        if !self.may_connect {
            return Err(self.lost(LinkError::Closed));
        }
        if let (Some((count, cause)), Some(last)) = (&self.link.failures, self.link.last_login)
            && last.elapsed() < LOGIN_GAP.saturating_mul(2u32.saturating_pow(count - 1)).min(MAX_BACK_OFF)
        {
            return Err(Fault::Lost(cause.clone()));
        }
        self.connect_now()
    }

    pub fn connect_now(&mut self) -> Attempt<()> {
        self.may_connect = false;
        if self.link.session.is_some() {
            return Ok(());
        }
        if let Some(left) = self.link.last_login.and_then(|last| LOGIN_GAP.checked_sub(last.elapsed())) {
            self.cancel.sleep(left)?;
        }
        // A job's short time limit must not count as a failure of the device.
        let timeout = self.timeout;
        self.timeout = timeout.max(self.device.settings.timeout);
        let outcome = self.log_in();
        self.timeout = timeout;
        self.link.last_login = Some(Instant::now());
        match &outcome {
            Ok(()) => self.link.failures = None,
            Err(Fault::Cancelled(_)) => self.link.hang_up(),
            Err(fault) => {
                self.link.hang_up();
                let count = self.link.failures.as_ref().map_or(1, |(count, _)| count.saturating_add(1));
                self.link.failures = Some((count, fault.to_string()));
            }
        }
        outcome
    }

    pub fn open_session(&mut self) -> Attempt<()> {
        let opening = Session::open(&self.device.settings.login, JUNOS);
        let Some(opened) = self.wait(opening, &Cell::new(Instant::now()))? else {
            return Err(Fault::Lost(format!("ConnectTimeoutError({})", self.host())));
        };
        self.link.session = Some(opened.map_err(|error| self.lost(error))?);
        Ok(())
    }

    fn log_in(&mut self) -> Attempt<()> {
        self.open_session()?;
        let facts = facts::gather(self, true)?;
        *self.device.facts() = facts;
        Ok(())
    }

    pub fn call(&mut self, request: Element) -> Attempt<Reply> {
        self.call_excusing(request, &Excused::None)
    }

    /// For a request that needs another time limit, or another treatment of blanks.
    pub fn call_with(&mut self, request: Element, timeout: Duration, spacing: Spacing) -> Attempt<Reply> {
        self.connect()?;
        let usual = (self.timeout, self.spacing);
        (self.timeout, self.spacing) = (timeout, spacing);
        let reply = self.call(request);
        (self.timeout, self.spacing) = usual;
        reply
    }

    pub fn call_excusing(&mut self, request: Element, excused: &Excused) -> Attempt<Reply> {
        self.connect()?;
        let name = request.name().to_owned();
        let mut session = self.link.session.take().ok_or_else(|| self.lost(LinkError::Closed))?;
        let answer = match self.wait(session.call(request), &Cell::new(Instant::now())) {
            Ok(Some(answer)) => answer.map_err(|error| self.lost(error)),
            Ok(None) => Err(self.timed_out(&name)),
            Err(fault) => Err(fault),
        };
        match answer {
            Ok(_) | Err(Fault::Unusable(_)) => self.link.session = Some(session),
            // The device may yet answer, or be in the middle of doing so.
            Err(_) => self.link.hang_up(),
        }
        let mut document = answer?;
        let complaints = Complaint::all_in(document.root());
        document.respace(self.spacing);
        match complaints.iter().all(|complaint| excused.covers(complaint)) {
            true => Ok(Reply { document, is_excused: !complaints.is_empty() }),
            false => Err(Refusal::fault(complaints, document)),
        }
    }

    /// The time limit is on standing still, not on the whole copy.
    pub fn upload(&mut self, file: Upload) -> Attempt<()> {
        self.connect()?;
        let login = Login { port: self.device.settings.scp_port, ..self.device.settings.login.clone() };
        let since = Cell::new(Instant::now());
        let progress = || since.set(Instant::now());
        match self.wait(brine_netconf::upload(&login, file, &progress), &since)? {
            Some(Err(LinkError::Declined(cause))) => Err(Fault::Unusable(cause)),
            Some(outcome) => outcome.map_err(|error| self.lost(error)),
            None => Err(self.timed_out("scp")),
        }
    }

    /// `None` once the time limit has passed.
    fn wait<T>(&self, work: impl Future<Output = T>, since: &Cell<Instant>) -> Attempt<Option<T>> {
        self.device.runtime.get_or_init(Handle::current).block_on(async {
            let mut work = pin!(work);
            while since.get().elapsed() < self.timeout {
                self.cancel.check()?;
                // The timer comes first, so that a device that never pauses cannot keep it from being heard.
                tokio::select! {
                    biased;
                    () = tokio::time::sleep(CANCEL_POLL) => {}
                    done = &mut work => return Ok(Some(done)),
                }
            }
            Ok(None)
        })
    }

    fn timed_out(&self, request: &str) -> Fault {
        let (host, seconds) = (self.host(), self.timeout.as_secs_f64());
        Fault::Lost(format!("RpcTimeoutError(host: {host}, cmd: {request}, timeout: {seconds})"))
    }

    fn lost(&self, error: LinkError) -> Fault {
        let host = self.host();
        Fault::Lost(match error {
            LinkError::Invalid(cause) => return Fault::Unusable(cause),
            LinkError::Closed => format!("ConnectClosedError({host})"),
            LinkError::Unreachable(cause) => format!("ConnectRefusedError({host}): {cause}"),
            LinkError::Login(cause) => format!("ConnectAuthError({host}): {cause}"),
            other => format!("ConnectError(host: {host}, msg: {other})"),
        })
    }
}
