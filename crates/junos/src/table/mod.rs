//! PyEZ's tables: YAML that names a request, and the paths by which to make rows from its reply.

mod rows;

use brine_netconf::{Element, Spacing};
use brine_runtime::prelude::*;
use brine_text::path;

use crate::TYPE;
use crate::device::Junos;
use crate::facts::configuration_filter;
use crate::functions::{answer, on_device};
use crate::options::{with_arguments, with_attributes};
use crate::source::File;

/// Reads a PyEZ table of an RPC or of the configuration, from `table_file` in the folder `path`. `table_args`
/// adds to the RPC's arguments, and `key` picks one item of the configuration.
///
///     salt 'device' junos.get_table RouteTable routes.yml path=salt://tables
#[function]
pub fn get_table(
    context: &Context,
    table: &str,
    table_file: &str,
    path: Option<&str>,
    target: Option<Value>,
    key: Option<Value>,
    key_items: Option<Value>,
    filters: Option<Value>,
    table_args: Option<Dict>,
) -> Result<Dict> {
    let host = brine_proxy::device::<Junos>(context, &TYPE)?.settings.login.host.clone();
    let whole = dict! { "hostname" => host, "tablename" => table };
    whole.update(&answer("get_table", &Keywords::default(), |options| {
        let catalog = read_catalog(context, path, table_file)?;
        whole.insert("table", catalog.deep_copy());
        let Some(Value::Dict(definition)) = catalog.get(table) else {
            bail!(Execution, "Uncaught exception during get API call - please report: '{table}'");
        };
        let arguments = definition.get("args").and_then(|own| own.as_dict().map(Dict::copy)).unwrap_or_default();
        table_args.iter().for_each(|more| arguments.update(more));
        let (request, spacing) = match (definition.get("rpc"), definition.get("get").or(definition.get("set"))) {
            _ if target.is_some() || key_items.is_some() || filters.is_some() || definition.contains("command") => {
                bail!(Execution, "Tables that parse a command's text are not supported, nor their target, key_items and filters");
            }
            (Some(_), _) if key.is_some() => bail!(Execution, "The table of an RPC takes table_args, and no key"),
            (Some(rpc), _) => (with_arguments(Element::new(rpc.to_str().replace('_', "-")), &arguments)?, Spacing::Trimmed),
            (None, Some(place)) => (configuration_request(&definition, &place.to_str(), key, &arguments)?, Spacing::Kept),
            (None, None) => bail!(Execution, "{table} has neither 'rpc' nor 'get', so it cannot be read by itself"),
        };
        let reader = rows::Table::compile(&catalog, table)?;
        let reply = on_device(context, options, |client| {
            let reply = client.call_with(request, client.timeout, spacing);
            reply.map_err(|fault| fault.worded(|cause| format!("Uncaught exception - please report: {cause}")))
        })?;
        let rows = reply.body().map(|body| reader.rows(context, body)).transpose()?.unwrap_or_default();
        if !definition.contains("key") { definition.insert("key", "name"); }
        if table_args.is_some() {
            definition.insert("args", arguments);
        }
        Ok(dict! { "out" => true, "table" => catalog, "reply" => rows })
    })?);
    Ok(whole)
}

fn read_catalog(view: &View, folder: Option<&str>, name: &str) -> Result<Dict> {
    let missing = Error::new(ErrorKind::Execution, format!("Given table file {name} cannot be located"));
    if folder.is_none() && !path::is_absolute(name) {
        return Err(missing.with_hint("PyEZ's own tables are not built in; give their folder as 'path'"));
    }
    // It is not rendered, since the braces of `eval` fields are for each row.
    let text = File::find(view, &path::join(folder.unwrap_or_default(), name))?.ok_or(missing)?.text()?;
    match brine_yaml::load_standard(&text) {
        Ok(Value::Dict(catalog)) => Ok(catalog),
        Ok(_) => bail!(Execution, "{name} must hold a mapping of tables and views"),
        Err(error) => Err(error.reword(ErrorKind::Execution, |cause| format!("{name} is not YAML: {cause}"))),
    }
}

/// Asks for the statements at `place`, narrowed by the `required_keys` on the way and by `key` at the end.
fn configuration_request(
    definition: &Dict,
    place: &str,
    key: Option<Value>,
    arguments: &Dict,
) -> Result<Element> {
    let keyed = |element, names: Value, values: Value| {
        let pairs: Dict = names.one_or_many().into_iter().zip(values.one_or_many()).collect();
        with_arguments(element, &pairs)
    };
    let mut levels: Vec<_> = place.split('/').map(Element::new).collect();
    for (name, names) in
        definition.get("required_keys").and_then(|keys| keys.as_dict().map(Dict::pairs)).unwrap_or_default()
    {
        let Some(values) = arguments.get(&name) else {
            bail!(Execution, "Missing required-key: '{name}'; give it in table_args");
        };
        let Some(level) = levels.iter_mut().find(|level| level.name() == name.to_str().replace('_', "-"))
        else {
            bail!(Execution, "The required key '{name}' is not a part of {place}");
        };
        *level = keyed(level.clone(), names, values)?;
    }
    if let (Some(key), Some(last)) = (key, levels.last_mut()) {
        *last = keyed(last.clone(), definition.get("key").unwrap_or_else(|| "name".into()), key)?;
        for field in definition.get("get_fields").as_ref().map(Value::one_or_many).unwrap_or_default() {
            *last = last.clone().flag(&*field.to_str());
        }
    }
    let attributes = definition.get("options").and_then(|options| options.as_dict().cloned());
    let attributes = attributes.unwrap_or_else(|| dict! { "inherit" => "inherit", "groups" => "groups" });
    let request = with_attributes(Element::new("get-configuration"), &attributes);
    Ok(request.child(configuration_filter(levels.into_iter())))
}
