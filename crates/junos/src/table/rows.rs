//! A table's items and its view's fields, compiled once and then read from a reply.

use std::cell::Cell;

use brine_modules_file::source::template::render_text;
use brine_netconf::Node;
use brine_netconf::xpath::{Found, XPath};
use brine_runtime::prelude::*;
use brine_text::regex::{Flags, Regex};
use brine_value::{FromValue, json};

/// Tables within views, and views that extend others. It also ends a table that holds itself.
const MAX_PARTS: u32 = 100;
/// In a key, says that an item may lack it.
const OPTIONAL: &str = "Null";

pub struct Table {
    items: XPath,
    /// Each part's path, and whether an item may lack it.
    key: Vec<(XPath, bool)>,
    has_composite_key: bool,
    fields: Vec<(Value, Field)>,
}

enum Field {
    Path {
        group: Option<XPath>,
        path: XPath,
        reading: Reading,
    },
    Table(Table),
    /// A Jinja expression over the other fields.
    Computed(String),
}

enum Reading {
    Text,
    Integer,
    Float,
    Presence,
    /// Whether the text matches, or with `false` whether it does not.
    Matches(Regex, bool),
    FirstGroup(Regex),
}

fn xpath(text: &str) -> Result<XPath> {
    XPath::new(text).map_err(|error| Error::new(ErrorKind::Execution, error.to_string()))
}

struct Compiler<'a> {
    catalog: &'a Dict,
    parts: Cell<u32>,
}

impl Compiler<'_> {
    fn definition(&self, name: &str) -> Result<Dict> {
        self.parts.update(|parts| parts + 1);
        match self.catalog.get(name) {
            _ if self.parts.get() > MAX_PARTS => {
                bail!(
                    Execution,
                    "The table uses more than {MAX_PARTS} tables and views; does {name} hold itself?"
                )
            }
            Some(Value::Dict(definition)) => Ok(definition),
            _ => bail!(Execution, "The table file does not define {name}"),
        }
    }

    fn table(&self, name: &str) -> Result<Table> {
        let definition = self.definition(name)?;
        let (Some(place), Some(view)) =
            (["item", "get", "set"].into_iter().find_map(|key| definition.get(key)), definition.get("view"))
        else {
            bail!(Execution, "{name} needs an 'item' and a 'view'");
        };
        let key = definition.get("key").unwrap_or_else(|| "name".into());
        let part = |text: Value| {
            let text = text.to_str();
            let paths: Vec<_> = text.split(" | ").filter(|path| *path != OPTIONAL).collect();
            Ok((xpath(&paths.join(" | "))?, text.split(" | ").any(|path| path == OPTIONAL)))
        };
        Ok(Table {
            items: xpath(&place.to_str())?,
            has_composite_key: key.as_list().is_some(),
            key: key.one_or_many().into_iter().filter(Value::is_true).map(part).collect::<Result<_>>()?,
            fields: self.fields(&view.to_str(), &Dict::new())?,
        })
    }

    /// `groups` gathers those of the view and of what it extends.
    fn fields(&self, view: &str, groups: &Dict) -> Result<Vec<(Value, Field)>> {
        let definition = self.definition(view)?;
        let section =
            |value: Option<Value>| value.map(Dict::from_value).transpose().map(Option::unwrap_or_default);
        let mut fields = match definition.get("extends") {
            Some(base) => self.fields(&base.to_str(), groups)?,
            None => Vec::new(),
        };
        groups.update(&section(definition.get("groups"))?);
        for (title, entries) in definition.pairs() {
            let title = title.to_str();
            let Some(suffix) = title.strip_prefix("fields") else { continue };
            let group = match suffix.strip_prefix('_').map(|name| groups.get(name)) {
                Some(None) => bail!(Execution, "{view} has {title}, but no such group"),
                group => group.flatten().map(|path| xpath(&path.to_str())).transpose()?,
            };
            for (name, source) in section(Some(entries))?.pairs() {
                fields.push((name.clone(), self.field(&name, source, group.clone())?));
            }
        }
        for (name, expression) in section(definition.get("eval"))?.pairs() {
            let placeholder = Regex::new(r#"(['"]?)\{\{\s*(\w+)\s*\}\}\1"#, Flags::NONE)?;
            fields.push((name, Field::Computed(placeholder.replace(&expression.to_str(), r"\2", 0)?.0)));
        }
        Ok(fields)
    }

    fn field(&self, name: &Value, source: Value, group: Option<XPath>) -> Result<Field> {
        let (path, kind) = match &source {
            Value::Str(table) if self.catalog.contains(table) => return self.table(table).map(Field::Table),
            Value::Bool(true) => (name.clone(), "str".into()),
            Value::Dict(typed) => typed.pairs().into_iter().next().unwrap_or_default(),
            _ => (source.clone(), "str".into()),
        };
        let kind =
            kind.get("type").unwrap_or_else(|| if kind.as_dict().is_some() { "str".into() } else { kind });
        let reading = match &*kind.to_str() {
            "group" => {
                return Ok(Field::Path {
                    group: None,
                    path: xpath(&format!("{path}/@group"))?,
                    reading: Reading::Text,
                });
            }
            "str" => Reading::Text,
            "int" => Reading::Integer,
            "float" => Reading::Float,
            "bool" | "flag" => Reading::Presence,
            other => match other.split_once('=') {
                Some(("Search", pattern)) => Reading::FirstGroup(Regex::new(pattern, Flags::NONE)?),
                Some((verdict @ ("True" | "False"), wanted)) => {
                    let pattern = wanted.strip_prefix("regex(").and_then(|rest| rest.strip_suffix(')'));
                    let exactly = format!(r"\A{}\Z", brine_text::regex::escape(wanted));
                    Reading::Matches(Regex::new(pattern.unwrap_or(&exactly), Flags::NONE)?, verdict == "True")
                }
                _ => bail!(Execution, "The field '{name}' has the unknown type '{other}'"),
            },
        };
        Ok(Field::Path { group, path: xpath(&path.to_str())?, reading })
    }
}

impl Table {
    pub fn compile(catalog: &Dict, name: &str) -> Result<Self> {
        Compiler { catalog, parts: Cell::new(0) }.table(name)
    }

    /// By key. The fields of an item that has none stand at the top.
    pub fn rows(&self, view: &View, within: Node) -> Result<Dict> {
        let rows = Dict::new();
        for item in self.items.select(within) {
            view.job().cancel.check()?;
            let row = Dict::new();
            for (name, field) in &self.fields {
                let value = field.read(view, item, &row).map_err(|error| match error.kind() {
                    ErrorKind::Cancelled => error,
                    _ => error.reword(ErrorKind::Execution, |cause| {
                        format!("Unable to handle field:'{name}': {cause}")
                    }),
                })?;
                row.insert(name, value);
            }
            match self.key_of(item) {
                Some(key) => rows.insert(key.to_string(), row),
                None => rows.update(&row),
            }
        }
        Ok(rows)
    }

    fn key_of(&self, item: Node) -> Option<Value> {
        let part = |(path, is_optional): &(XPath, bool)| match path.select(item).first() {
            Some(node) => Some(Value::from(node.text().trim())),
            None => (!is_optional).then_some(Value::None),
        };
        let mut parts: Vec<_> = self.key.iter().filter_map(part).collect();
        if self.has_composite_key && !parts.is_empty() { Some(Value::tuple(parts)) } else { parts.pop() }
    }
}

impl Field {
    fn read(&self, view: &View, item: Node, row: &Dict) -> Result<Value> {
        let (group, path, reading) = match self {
            Self::Table(table) => return table.rows(view, item).map(Value::from),
            Self::Computed(expression) => return compute(view, expression, row),
            Self::Path { group, path, reading } => (group, path, reading),
        };
        let Some(start) = group.as_ref().map_or(Some(item), |group| group.select(item).first().copied())
        else {
            return Ok(Value::None);
        };
        // An element without text stands for its own name, as in `<up/>`.
        let text = |node: &Node| {
            Some(node.text().trim()).filter(|text| !text.is_empty()).unwrap_or(node.name()).to_owned()
        };
        let texts: Vec<_> = match path.evaluate(start) {
            found if matches!(reading, Reading::Presence) => return Ok(found.truth().into()),
            Found::Nodes(nodes) => nodes.iter().map(text).collect(),
            found => Some(found.text()).filter(|text| !text.is_empty()).into_iter().collect(),
        };
        let mut values = texts.iter().map(|text| reading.of(text)).collect::<Result<Vec<_>>>()?;
        Ok(if values.len() > 1 { values.into() } else { values.pop().into() })
    }
}

impl Reading {
    fn of(&self, text: &str) -> Result<Value> {
        let not = |kind| Error::new(ErrorKind::Value, format!("'{text}' is not {kind}"));
        Ok(match self {
            Self::Text | Self::Presence => text.into(),
            Self::Integer => text.parse::<brine_value::BigInt>().map_err(|_| not("an integer"))?.into(),
            Self::Float => text.parse::<f64>().map_err(|_| not("a number"))?.into(),
            Self::Matches(regex, verdict) => (regex.is_match(text)? == *verdict).into(),
            Self::FirstGroup(regex) => regex.search(text)?.and_then(|found| found.group(1)).into(),
        })
    }
}

/// The device's values are variables, and never a part of the expression. Those that look like numbers are.
fn compute(view: &View, expression: &str, row: &Dict) -> Result<Value> {
    let as_number = |value: Value| {
        let number = |text| Reading::Integer.of(text).or_else(|_| Reading::Float.of(text)).ok();
        value
            .as_str()
            .filter(|text| text.ends_with(|c: char| c.is_ascii_digit()))
            .and_then(number)
            .unwrap_or(value.clone())
    };
    let variables = row.pairs().into_iter().map(|(name, value)| (name, as_number(value))).collect();
    json::load(&render_text(view, "jinja", &format!("{{{{ ({expression}) | tojson }}}}"), variables)?)
}
