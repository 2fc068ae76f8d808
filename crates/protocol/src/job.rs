//! Jobs and their returns.

use brine_value::{Args, Data, Result, Str};
use serde::{Deserialize, Serialize};

use crate::Jid;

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

    pub fn args(&self) -> Args {
        Args {
            positional: self.positional.iter().map(Data::thaw).collect(),
            named: self.named.iter().map(|(name, value)| (name.clone(), value.thaw())).collect(),
        }
    }

    /// Salt's `arg`: one list, in which the keywords are a last, marked dict.
    pub fn flat_arguments(&self) -> Data {
        let marker = (Str::from("__kwarg__"), Data::Bool(true));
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

impl BatchSize {
    /// As in Salt, a percentage is rounded down, but not to nothing.
    pub fn of(self, targets: usize) -> usize {
        match self {
            Self::Count(count) => count as usize,
            Self::Percent(percent) => ((targets as f64 * percent / 100.0) as usize).max(1),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobReturn {
    pub value: Data,
    pub retcode: i32,
    /// The outputter that suits the value.
    pub outputter: Option<Str>,
}

impl JobReturn {
    pub fn failure(message: impl Into<Data>) -> Self {
        Self { value: message.into(), retcode: 1, outputter: Some("nested".into()) }
    }
}
