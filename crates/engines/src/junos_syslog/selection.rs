//! Which lines become events, and under which tags.

use brine_value::{Data, Result, Value, bail};

use crate::Options;

const PREFIX: &str = "jnpr/syslog";
const USUAL_TOPIC: [&str; 2] = ["hostname", "event"];
const TOPIC_FIELDS: [&str; 10] = [
    "hostip",
    "priority",
    "severity",
    "facility",
    "timestamp",
    "hostname",
    "daemon",
    "pid",
    "message",
    "event",
];

pub struct Selection {
    topic: Vec<&'static str>,
    /// Each field with the texts that it may have.
    filters: Vec<(&'static str, Vec<String>)>,
}

impl Selection {
    pub fn read(options: &mut Options) -> Result<Self> {
        let topic = options.take::<String>("topic")?.and_then(|topic| {
            fields_of(&topic).or_else(|| {
                log::warn!(
                    "The topic '{topic}' of junos_syslog is not '{PREFIX}' followed by any of {}; \
                     using the default topic",
                    TOPIC_FIELDS.join(", ")
                );
                None
            })
        });
        let mut filters = Vec::new();
        for field in TOPIC_FIELDS.into_iter().chain(["raw"]) {
            let wanted = match options.take::<Value>(field)?.map(|wanted| wanted.freeze()).transpose()? {
                None => continue,
                Some(Data::Map(_)) => {
                    bail!(Config, "The option '{field}' must be a value or a list of values")
                }
                Some(Data::List(wanted)) => wanted.iter().map(Data::to_string).collect(),
                Some(wanted) => vec![wanted.to_string()],
            };
            filters.push((field, wanted));
        }
        Ok(Self { topic: topic.unwrap_or_else(|| USUAL_TOPIC.into()), filters })
    }

    /// `None` for a line that a filter refuses, or that lacks a field of the topic.
    pub fn tag(&self, data: &Data) -> Option<String> {
        for (field, wanted) in &self.filters {
            data.get(field).filter(|value| wanted.contains(&value.to_string()))?;
        }
        self.topic
            .iter()
            .try_fold(PREFIX.to_owned(), |tag, field| Some(format!("{tag}/{}", data.get(field)?)))
    }
}

fn fields_of(topic: &str) -> Option<Vec<&'static str>> {
    let mut parts = topic.trim_matches('/').split('/');
    parts.by_ref().take(2).eq(PREFIX.split('/')).then_some(())?;
    parts.map(|part| TOPIC_FIELDS.into_iter().find(|field| *field == part)).collect()
}
