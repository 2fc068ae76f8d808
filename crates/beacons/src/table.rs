//! The beacons that a minion has, and the requests by which other processes read and edit them.

use brine_minion::ask_duty;
use brine_runtime::View;
use brine_value::{Data, Dict, Result, Value, dict};

use crate::DUTY;

/// In place of a beacon's name, it switches them all.
pub const ENABLED: &str = "enabled";

/// Each dict has configurations by name.
pub struct Table {
    /// From the settings and the `beacons` functions.
    pub own: Dict,
    pub pillar: Dict,
}

impl Table {
    pub fn of(view: &View) -> Result<Self> {
        let answer = Request::List.send(view)?;
        let part = |name| answer.get(name).map(Data::thaw_dict).unwrap_or_default();
        Ok(Self { own: part("own"), pillar: part("pillar") })
    }

    pub fn to_data(&self) -> Result<Data> {
        Value::from(dict! { "own" => &self.own, "pillar" => &self.pillar }).freeze()
    }

    /// Pillar has the last word on a beacon, and either side can switch them all off.
    pub fn merged(&self) -> Dict {
        let all = self.own.copy();
        all.update(&self.pillar);
        if self.own.get(ENABLED).is_some_and(|enabled| !enabled.is_true()) {
            all.insert(ENABLED, false);
        }
        all
    }

    pub fn get(&self, name: &str) -> Option<Value> {
        self.merged().get(name).filter(|_| name != ENABLED)
    }
}

/// `configuration` with its `enabled` set.
pub fn switched(configuration: &Value, is_enabled: bool) -> Value {
    let copy = configuration.deep_copy();
    let items = copy.as_list().map_or_else(|| vec![copy.clone()], |list| list.to_vec());
    let holder = items.iter().filter_map(Value::as_dict).rfind(|item| item.contains(ENABLED));
    match (holder.or(copy.as_dict()), copy.as_list()) {
        (Some(holder), _) => holder.insert(ENABLED, is_enabled),
        (None, Some(list)) => list.push(dict! { ENABLED => is_enabled }),
        (None, None) => {}
    }
    copy
}

/// The answer to each is the table as it then stands.
pub enum Request {
    List,
    Set(String, Value),
    Delete(String),
    Reset,
    /// Starts every beacon afresh.
    Restart,
}

impl Request {
    pub fn send(self, view: &View) -> Result<Data> {
        let words: Vec<Value> = match self {
            Self::List => vec!["list".into()],
            Self::Set(name, configuration) => vec!["set".into(), name.into(), configuration],
            Self::Delete(name) => vec!["delete".into(), name.into()],
            Self::Reset => vec!["reset".into()],
            Self::Restart => vec!["restart".into()],
        };
        ask_duty(view, DUTY.name, Value::from(words).freeze()?)
    }

    pub fn read(request: &Data) -> Option<Self> {
        let (verb, operands) = request.as_list()?.split_first()?;
        Some(match (verb.as_str()?, operands) {
            ("list", []) => Self::List,
            ("set", [name, configuration]) => Self::Set(name.to_string(), configuration.thaw()),
            ("delete", [name]) => Self::Delete(name.to_string()),
            ("reset", []) => Self::Reset,
            ("restart", []) => Self::Restart,
            _ => return None,
        })
    }
}
