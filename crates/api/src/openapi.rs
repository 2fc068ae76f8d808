//! The OpenAPI description: `openapi.yaml`, with the paths of the routes that the settings turn on.

use brine_value::{Dict, Result, Value, dict, list};

use crate::Site;
use crate::content::FORM;
use crate::reply::{JSON, Outcome, Reply, YAML, to_json};
use crate::request::Request;
use crate::routes::{Gives, Handler, Route, Tail};

pub(crate) async fn describe(request: Request) -> Outcome {
    Ok(Reply::bytes(JSON, description(&request.site)?))
}

fn description(site: &Site) -> Result<String> {
    let paths = Dict::new();
    for route in &site.routes {
        let path = match route.tail {
            Tail::Nothing if route.path.is_empty() => "/".into(),
            Tail::Nothing => route.path.clone(),
            Tail::Segment(name) | Tail::Rest(name) => format!("{}/{{{name}}}", route.path),
        };
        let methods = paths.get(&*path).and_then(|methods| methods.as_dict().cloned()).unwrap_or_default();
        methods.insert(route.method.as_str().to_lowercase(), operation(route));
        paths.insert(path, methods);
    }
    let whole = dict! {
        "openapi" => "3.0.3",
        "info" => dict! { "title" => "Brine", "version" => env!("CARGO_PKG_VERSION") },
        "servers" => list![dict! { "url" => format!("/{}", site.settings.prefix.trim_start_matches('/')) }],
        "paths" => paths,
        "components" => brine_yaml::load(include_str!("openapi.yaml"))?,
    };
    to_json(&Value::from(whole).freeze()?)
}

fn operation(route: &Route) -> Dict {
    let (access, security) = match route.handler {
        Handler::Open(_) => ("open", Vec::new()),
        Handler::Credentials(_) => ("credentials", Vec::new()),
        Handler::Token(_) => ("token", vec![dict! { "header" => list![] }, dict! { "cookie" => list![] }]),
    };
    let given = match route.gives {
        Gives::Data => content(&[JSON, YAML], "Anything"),
        Gives::Type(kind) => dict! { kind => Dict::new() },
        Gives::Nothing => Dict::new(),
    };
    let success = dict! { "description" => route.status.canonical_reason(), "content" => given };
    let failure = dict! { "description" => "An error", "content" => content(&[JSON, YAML], "Error") };
    let operation = dict! {
        "summary" => route.summary,
        "x-access" => access,
        "security" => security,
        "responses" => dict! { route.status.as_str() => success, "default" => failure },
    };
    if let Tail::Segment(name) | Tail::Rest(name) = route.tail {
        let text = dict! { "type" => "string" };
        let parameter = dict! { "name" => name, "in" => "path", "required" => true, "schema" => text };
        operation.insert("parameters", list![parameter]);
    }
    if let Some(schema) = route.takes {
        operation.insert("requestBody", dict! { "content" => content(&[JSON, YAML, FORM], schema) });
    }
    operation
}

fn content(kinds: &[&str], schema: &str) -> Dict {
    let reference = dict! { "$ref" => format!("#/components/schemas/{schema}") };
    kinds.iter().map(|kind| (*kind, dict! { "schema" => reference.clone() })).collect()
}
