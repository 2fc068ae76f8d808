//! Facts, commands and RPCs.

use brine_netconf::{Element, Node, Spacing};
use brine_runtime::prelude::*;
use brine_value::json;

use super::{answer, on_device, save, succeeded};
use crate::fault::Attempt;
use crate::options::{Options, with_arguments, with_attributes};
use crate::reply::Reply;

const FAILED: &str = "Execution failed due to";

/// Returns the facts that were gathered at the last login or refresh.
///
///     salt 'device' junos.facts
#[function]
pub fn facts(view: &View) -> Result<Dict> {
    answer("facts", &Keywords::default(), |options| {
        let facts = on_device(view, options, |client| {
            client.facts().map_err(|fault| fault.after("Could not display facts due to"))
        })?;
        Ok(dict! { "facts" => &facts.shown, "out" => true })
    })
}

/// Gathers the facts again, and updates the `junos_facts` grain.
///
///     salt 'device' junos.facts_refresh
#[function]
pub fn facts_refresh(view: &View) -> Result<Dict> {
    answer("facts_refresh", &Keywords::default(), |options| {
        let facts = on_device(view, options, |client| {
            client.refresh_facts().and_then(|()| client.facts()).map_err(|fault| fault.after(FAILED))
        })?;
        view.grains().insert("junos_facts", &facts.shown);
        Ok(dict! { "facts" => &facts.shown, "out" => true })
    })
}

/// Runs a command of the Junos CLI. `format` is `text`, `xml` or `json`, and `dest` is a file on the proxy's
/// machine for the output.
///
///     salt 'device' junos.cli 'show system alarms'
#[function]
pub fn cli(context: &Context, command: Option<&str>, kwargs: Keywords) -> Result<Dict> {
    answer("cli", &kwargs, |options| {
        let Some(command) = command else {
            bail!(Execution, "Please provide the CLI command to be executed.")
        };
        let format = format(options, "text")?;
        let dest: Option<String> = options.take("dest")?;
        options.refuse_rest("cli")?;
        let mut request = Element::new("command").text(command);
        if format != "xml" {
            request = request.attribute("format", &format);
        }
        let (message, text) = on_device(context, options, |client| {
            let reply = client.call_with(request, client.timeout, Spacing::Kept);
            reply.and_then(|reply| command_output(&reply, &format)).map_err(|fault| fault.after(FAILED))
        })?;
        if let Some(dest) = dest {
            save(context, &dest, &text).map_err(|error| {
                error.reword(ErrorKind::Execution, |cause| {
                    format!("Unable to open \"{dest}\" to write: {cause}")
                })
            })?;
        }
        Ok(succeeded(message))
    })
}

/// As data, and as the text for a file.
fn command_output(reply: &Reply, format: &str) -> Attempt<(Value, String)> {
    let text = match reply.body() {
        None => String::new(),
        Some(_) if format == "json" => return in_format(reply, format),
        Some(body) if matches!(body.name(), "output" | "rpc-reply") => reply.root().all_text(),
        Some(body) if body.name() == "configuration-information" => {
            body.text_of("configuration-output").unwrap_or_default().into()
        }
        Some(_) => return in_format(reply, "xml"),
    };
    Ok((text.as_str().into(), text))
}

fn in_format(reply: &Reply, format: &str) -> Attempt<(Value, String)> {
    Ok(match format {
        "json" => {
            let data = reply.json()?;
            let text = json::dump(&data, &json::Style { indent: Some(1), ..json::Style::default() })?;
            (data, text)
        }
        "text" => {
            let text = reply.body().map(Node::all_text).unwrap_or_default();
            (text.as_str().into(), text)
        }
        _ => (reply.data(), reply.body().map(Node::to_xml).unwrap_or_default()),
    })
}

fn format(options: &Options, usual: &str) -> Result<String> {
    Ok(options.take::<String>("format")?.filter(|format| !format.is_empty()).unwrap_or_else(|| usual.into()))
}

/// Sends an RPC, with the other keyword arguments as its own. `format` is `xml`, `text` or `json`, and `dest`
/// is a file on the proxy's machine for the reply. `get-config` takes an XML `filter`.
///
///     salt 'device' junos.rpc get-interface-information interface_name=lo0 terse=True
///     salt 'device' junos.rpc get-config filter='<configuration><system/></configuration>'
#[function]
pub fn rpc(context: &Context, cmd: Option<&str>, dest: Option<&str>, kwargs: Keywords) -> Result<Dict> {
    answer("rpc", &kwargs, |options| {
        let Some(name) = cmd.map(|name| name.replace('_', "-")) else {
            bail!(Execution, "Please provide the rpc to execute.");
        };
        let (format, excused) = (format(options, "xml")?, options.excused()?);
        let normalize = options.switch("normalize")?;
        let (data, text) = on_device(context, options, |client| {
            let request = match &*name {
                "get-config" => get_config(options)?,
                _ => with_arguments(Element::new(name), &options.rest())?,
            };
            client.spacing = match normalize {
                Some(true) => Spacing::Normalized,
                Some(false) => Spacing::Kept,
                None => client.spacing,
            };
            let reply = client.call_excusing(request.attribute("format", &format), &excused);
            reply
                .and_then(|reply| in_format(&reply, &format))
                .map_err(|fault| fault.after("RPC execution failed due to"))
        })?;
        dest.filter(|dest| !dest.is_empty()).map(|dest| save(context, dest, &text)).transpose()?;
        Ok(dict! { "out" => true, "rpc_reply" => data })
    })
}

fn get_config(options: &Options) -> Result<Element> {
    let mut request = Element::new("get-configuration");
    if let Some(filter) = options.take::<String>("filter")? {
        let invalid = |error| Error::new(ErrorKind::Execution, format!("Invalid filter: {error}"));
        request = request.document(&filter, "configuration").map_err(invalid)?;
    }
    Ok(with_attributes(request, &options.rest()))
}

/// Has the device ping an address, five times unless `count` says otherwise. Other keyword arguments, such as
/// `ttl`, `rapid` and `routing_instance`, go to the RPC.
///
///     salt 'device' junos.ping 192.0.2.1 count=3
#[function]
pub fn ping(view: &View, dest_ip: Option<&str>, kwargs: Keywords) -> Result<Dict> {
    answer("ping", &kwargs, |options| {
        let Some(host) = dest_ip else { bail!(Execution, "Please specify the destination ip to ping.") };
        let count = options.take::<u32>("count")?.unwrap_or(5);
        on_device(view, options, |client| {
            let request = with_arguments(Element::new("ping").leaf("host", host), &options.rest())?;
            let reply = client.call(request.leaf("count", count.to_string()));
            Ok(succeeded(reply.map_err(|fault| fault.after(FAILED))?.data()))
        })
    })
}
