//! What one state reported.

use brine_value::{Dict, Value};

/// Stands between the module, ID, name and function in a state's tag.
pub(super) const TAG_SEPARATOR: &str = "_|-";

pub(super) struct Report {
    pub module: String,
    pub id: String,
    pub name: String,
    pub function: String,
    pub result: Value,
    pub changes: Value,
    pub run_number: i64,
    /// How many states it stands for: more than one only under `state_compress_ids`.
    pub count: usize,
    pub fields: Dict,
}

impl Report {
    /// The reports among a minion's answer, or nothing if one is malformed.
    pub fn all(states: &Dict) -> Option<Vec<Self>> {
        let states = states.entries();
        let reports = states.iter().filter(|(_, fields)| fields.get("result").is_some());
        reports.map(|(tag, fields)| Self::parse(tag.as_str()?, fields.as_dict()?)).collect()
    }

    fn parse(tag: &str, fields: &Dict) -> Option<Self> {
        let (module, rest) = tag.split_once(TAG_SEPARATOR)?;
        let (rest, function) = rest.rsplit_once(TAG_SEPARATOR)?;
        let (id, name) = rest.split_once(TAG_SEPARATOR)?;
        Some(Self {
            module: module.into(),
            id: id.into(),
            name: name.into(),
            function: function.into(),
            result: fields.get("result")?,
            changes: fields.get("changes")?,
            run_number: fields.get("__run_num__").and_then(|number| number.as_int()).unwrap_or(0),
            count: 1,
            fields: fields.clone(),
        })
    }

    /// A field as text, empty if it is missing.
    pub fn text(&self, field: &str) -> String {
        self.fields.get(field).map(|value| value.to_string()).unwrap_or_default()
    }

    pub fn milliseconds(&self) -> f64 {
        let duration = self.fields.get("duration").unwrap_or_default();
        let parsed = || duration.as_str()?.trim_end_matches(" ms").parse().ok();
        duration.as_float().or_else(parsed).unwrap_or(0.0)
    }

    pub fn warnings(&self) -> Option<String> {
        let warnings = self.fields.get("warnings")?;
        let warnings = warnings.one_or_many();
        Some(warnings.iter().map(Value::to_str).collect::<Vec<_>>().join("\n"))
    }
}
