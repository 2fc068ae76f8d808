//! Why a request failed, in the words of PyEZ's exceptions, which users' scripts match on.

use std::fmt;

use brine_netconf::{Document, Node};
use brine_value::{Error, ErrorKind};

pub type Attempt<T> = Result<T, Fault>;

pub enum Fault {
    /// The device answered with errors. The session is sound.
    Refused(Box<Refusal>),
    /// No answer came, and the session is gone.
    Lost(String),
    /// Nothing was sent, or the answer makes no sense.
    Unusable(String),
    Cancelled(Error),
}

impl Fault {
    /// Names the exception, where PyEZ has one for the request.
    pub fn named(mut self, class: &'static str) -> Self {
        if let Self::Refused(refusal) = &mut self {
            refusal.class = class;
        }
        self
    }

    /// Puts it, in quotes, after the start of one of Salt's sentences.
    pub fn after(self, words: &str) -> Error {
        self.worded(|cause| format!("{words} \"{cause}\""))
    }

    /// As [`Self::after`], for a commit, which may have gone through though no answer came.
    pub fn after_commit(self, words: &str) -> Error {
        let doubt = match self {
            Self::Lost(_) => {
                ". The outcome is unknown: the device may have committed, or the candidate may still hold the change."
            }
            _ => "",
        };
        self.worded(|cause| format!("{words} \"{cause}\"{doubt}"))
    }

    pub fn worded(self, sentence: impl FnOnce(&Self) -> String) -> Error {
        match self {
            Self::Cancelled(error) => error,
            _ => Error::new(ErrorKind::Execution, sentence(&self)),
        }
    }

    pub fn refusal(&self) -> Option<&Refusal> {
        if let Self::Refused(refusal) = self { Some(refusal) } else { None }
    }

    pub fn says(&self, words: &str) -> bool {
        self.refusal().is_some_and(|refusal| refusal.message().contains(words))
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        if error.kind() == ErrorKind::Cancelled {
            Self::Cancelled(error)
        } else {
            Self::Unusable(error.to_string())
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        fault.worded(Fault::to_string)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(refusal) => refusal.fmt(f),
            Self::Lost(cause) | Self::Unusable(cause) => f.write_str(cause),
            Self::Cancelled(error) => error.fmt(f),
        }
    }
}

/// One `rpc-error`.
#[derive(Default)]
pub struct Complaint {
    pub severity: Option<String>,
    pub message: Option<String>,
    pub path: Option<String>,
    pub bad_element: Option<String>,
}

impl Complaint {
    /// Those beside an `<ok/>` do not count.
    pub fn all_in(reply: Node) -> Vec<Self> {
        if reply.child("ok").is_some() {
            return Vec::new();
        }
        let read = |error: Node| {
            let field = |name| error.descendants(name).next().map(|field| field.text().trim().to_owned());
            Self {
                severity: field("error-severity"),
                message: field("error-message"),
                path: field("error-path"),
                bad_element: field("bad-element"),
            }
        };
        reply.descendants("rpc-error").filter(|error| !error.is_foreign()).map(read).collect()
    }

    pub fn is_warning(&self) -> bool {
        self.severity.as_deref() == Some("warning")
    }
}

pub struct Refusal {
    class: &'static str,
    /// Never empty.
    complaints: Vec<Complaint>,
    pub reply: Document,
}

impl Refusal {
    pub fn fault(complaints: Vec<Complaint>, reply: Document) -> Fault {
        let mut refusal = Self { class: "RpcError", complaints, reply };
        if refusal.is_permission() {
            refusal.class = "PermissionError";
        }
        Fault::Refused(Box::new(refusal))
    }

    pub fn is_permission(&self) -> bool {
        matches!(&self.complaints[..], [only] if shown(&only.message) == "permission denied")
    }

    pub fn chief(&self) -> &Complaint {
        self.complaints.iter().find(|complaint| !complaint.is_warning()).unwrap_or(&self.complaints[0])
    }

    pub fn message(&self) -> String {
        let line =
            |complaint: &Complaint| format!("{}: {}", shown(&complaint.severity), shown(&complaint.message));
        match &self.complaints[..] {
            [only] if !matches!(self.class, "CommitError" | "ConfigLoadError") => shown(&only.message).into(),
            several => several.iter().map(line).collect::<Vec<_>>().join("\n"),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let chief = self.chief();
        let (label, first) = match self.class {
            "CommitError" => ("edit_path", &chief.path),
            _ => ("severity", &chief.severity),
        };
        let (class, first, bad_element) = (self.class, shown(first), shown(&chief.bad_element));
        write!(f, "{class}({label}: {first}, bad_element: {bad_element}, message: {})", self.message())
    }
}

fn shown(field: &Option<String>) -> &str {
    field.as_deref().unwrap_or("None")
}
