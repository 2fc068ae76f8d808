//! Jobs and their returns.

use brine_value::{Args, Data, Error, Result, Str, bail};
use serde::{Deserialize, Serialize};

use crate::event::Lineage;
use crate::{Bytes, Jid, MinionId};

/// No account's name holds a colon.
const PUBLISHER_MARK: &str = "minion:";

const KEYWORD_MARKER: &str = "__kwarg__";

/// A function with its arguments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub function: Str,
    pub positional: Vec<Data>,
    pub named: Vec<(Str, Data)>,
}

impl Call {
    pub fn new(function: &str, args: &Args) -> Result<Self> {
        let positional = args.positional.iter().map(|value| value.freeze()).collect::<Result<_>>()?;
        let named = args.named.iter().map(|(name, value)| Ok((name.clone(), value.freeze()?)));
        Ok(Self { function: function.into(), positional, named: named.collect::<Result<_>>()? })
    }

    /// Several calls as one job: the names with commas between, and each call's flat arguments.
    pub fn compound(parts: &[Self]) -> Self {
        let function = parts.iter().map(|part| &*part.function).collect::<Vec<_>>().join(",").into();
        Self { function, positional: parts.iter().map(Self::flat_arguments).collect(), named: Vec::new() }
    }

    pub fn is_compound(&self) -> bool {
        self.function.contains(',')
    }

    /// The name of each function that it calls.
    pub fn functions(&self) -> impl Iterator<Item = &str> {
        self.function.split(',')
    }

    pub fn runs_states(&self) -> bool {
        self.functions().any(|function| function.starts_with("state."))
    }

    /// Salt's `fun`, which is a list for a compound.
    pub fn shown_function(&self) -> Data {
        if self.is_compound() { Data::list(self.functions()) } else { self.function.clone().into() }
    }

    /// The calls of a compound.
    pub fn parts(&self) -> Vec<Self> {
        let arguments = |index: usize| self.positional.get(index).and_then(Data::as_list).unwrap_or_default();
        self.functions().enumerate().map(|(index, name)| Self::from_flat(name, arguments(index))).collect()
    }

    /// From Salt's `fun` and `arg`.
    pub fn from_flat(function: &str, arguments: &[Data]) -> Self {
        let (positional, named) = match arguments.split_last() {
            Some((last, others)) if last.get(KEYWORD_MARKER).is_some() => (others, last.as_map()),
            _ => (arguments, None),
        };
        let named = named
            .unwrap_or_default()
            .iter()
            .map(|(name, value)| (Str::from(name.to_string()), value.clone()));
        let named = named.filter(|(name, _)| &**name != KEYWORD_MARKER).collect();
        Self { function: function.into(), positional: positional.to_vec(), named }
    }

    pub fn args(&self) -> Args {
        Args {
            positional: self.positional.iter().map(Data::thaw).collect(),
            named: self.named.iter().map(|(name, value)| (name.clone(), value.thaw())).collect(),
        }
    }

    /// A runner's `fun_args`: as [`Self::flat_arguments`], with no mark.
    pub fn fun_args(&self) -> Data {
        let named = (!self.named.is_empty()).then(|| Data::map(self.named.clone()));
        Data::list(self.positional.iter().cloned().chain(named))
    }

    /// Salt's `arg`: one list, in which the keywords are a last, marked dict.
    pub fn flat_arguments(&self) -> Data {
        let marker = (Str::from(KEYWORD_MARKER), Data::Bool(true));
        let named =
            (!self.named.is_empty()).then(|| Data::map([marker].into_iter().chain(self.named.clone())));
        Data::list(self.positional.iter().cloned().chain(named))
    }
}

/// Which minions a job is for, as the operator wrote it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TargetSpec {
    /// Salt's `tgt_type`.
    pub kind: Str,
    pub expression: Data,
    pub delimiter: Str,
}

/// A job as one of its targets sees it. It does not say who else got it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobOrder {
    pub jid: Jid,
    pub call: Call,
    pub user: Str,
    #[serde(default, skip_serializing_if = "Handling::is_plain")]
    pub handling: Handling,
}

/// What a job's return is to carry, and where it goes besides the master.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Handling {
    /// Salt's `ret`.
    pub returners: Vec<Str>,
    pub ret_config: Option<Str>,
    pub ret_kwargs: Data,
    pub metadata: Data,
    /// The entry of the minion's schedule that started the job.
    pub schedule: Option<Str>,
    /// The return of a job that the minion started is not for the master.
    pub is_unreported: bool,
    /// Asks for the running state, with at least so many milliseconds between reports.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<u64>,
    /// Asks for the time spent on each template.
    pub times_renders: bool,
    /// A template or a state waits for the returns, and needs their real values.
    pub is_consumed: bool,
    /// A list of the secrets among the arguments.
    pub secrets: Data,
    /// Only in the master's store, where the arguments are hidden: the real ones, encrypted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sealed: Option<Bytes>,
}

impl Handling {
    pub fn is_plain(&self) -> bool {
        *self == Self::default()
    }
}

impl JobOrder {
    pub fn new(jid: Jid, call: Call, user: Str) -> Self {
        Self { jid, call, user, handling: Handling::default() }
    }

    /// The `user` of a job that a minion publishes.
    pub fn user_for(publisher: &MinionId) -> Str {
        format!("{PUBLISHER_MARK}{publisher}").into()
    }

    /// The minion that published the job, for which the master vouches.
    pub fn publisher(&self) -> Option<&str> {
        self.user.strip_prefix(PUBLISHER_MARK)
    }
}

/// A job as the master keeps it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobRecord {
    pub order: JobOrder,
    pub target: TargetSpec,
    /// Seconds since 1970.
    pub created: i64,
    #[serde(default)]
    pub batch: Option<Batch>,
    #[serde(default)]
    pub origin: JobOrigin,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lineage: Option<Lineage>,
    /// The account that the master proved, such as `ldap:alice`. The order's `user` is only a name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<Str>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum JobOrigin {
    /// The master sent it to minions.
    #[default]
    Published,
    /// A minion ran it for itself.
    Reported,
    /// It ran on the master.
    Runner,
}

/// How to run a job on a few of its targets at a time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Batch {
    pub size: BatchSize,
    /// How long a place stays empty after its target has finished.
    pub wait_seconds: f64,
    /// No more targets start once this many have failed, been lost or gone silent.
    pub max_failures: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum BatchSize {
    Count(u64),
    Percent(f64),
}

impl std::str::FromStr for BatchSize {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let size = match text.contains('%') {
            true => text.trim_matches('%').parse().ok().filter(|&share: &f64| share > 0.0).map(Self::Percent),
            false => text.parse().ok().filter(|&count: &u64| count > 0).map(Self::Count),
        };
        let Some(size) = size else {
            bail!(Invocation, "Invalid batch data sent: {text}\nData must be in the form of %10, 10% or 3");
        };
        Ok(size)
    }
}

impl BatchSize {
    /// As in Salt, a percentage is rounded down, but not to nothing.
    pub fn of(self, targets: usize) -> usize {
        match self {
            Self::Count(count) => count as usize,
            Self::Percent(percent) => ((targets as f64 * percent / 100.0) as usize).max(1),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct JobReturn {
    pub value: Data,
    pub retcode: i32,
    /// The outputter that suits the value.
    pub outputter: Option<Str>,
    /// A list of the secrets that the value shows, for its reader to mark. A stored return has none.
    #[serde(default, skip_serializing_if = "is_nothing")]
    pub secrets: Data,
}

pub(crate) fn is_nothing(data: &Data) -> bool {
    !data.is_true()
}

impl JobReturn {
    pub fn failure(message: impl Into<Data>) -> Self {
        Self { value: message.into(), retcode: 1, outputter: Some("nested".into()), secrets: Data::None }
    }
}
