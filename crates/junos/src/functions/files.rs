//! Files on the device.

use brine_netconf::{Element, Node};
use brine_runtime::prelude::*;

use super::{answer, on_device, succeeded};
use crate::options::Options;
use crate::reply::by_name;
use crate::source::File;

/// Copies a file to the device by SCP. A text file is rendered with Jinja first.
///
///     salt 'device' junos.file_copy salt://scripts/check.slax /var/db/scripts/op/check.slax
#[function]
pub fn file_copy(context: &Context, src: &str, dest: &str) -> Result<Dict> {
    answer("file_copy", &Keywords::default(), |options| {
        copy(context, &to_copy(context, src)?, src, dest, options)
    })
}

pub fn to_copy(view: &View, src: &str) -> Result<File> {
    let Some(file) = File::find(view, src)? else { bail!(Execution, "Invalid source file path {src}") };
    file.rendered(view, Dict::new())
}

pub fn copy(context: &Context, file: &File, src: &str, dest: &str, options: &Options) -> Result<Dict> {
    on_device(context, options, |client| {
        file.send(client, dest).map_err(|fault| fault.after("Could not copy file :"))
    })?;
    Ok(succeeded(format!("Successfully copied file from {src} to {dest}")))
}

/// Lists a directory of the device.
///
///     salt 'device' junos.rpc_file_list /var/tmp
#[function]
pub fn rpc_file_list(view: &View, path: &str, kwargs: Keywords) -> Result<Dict> {
    let options = Options::new(&kwargs);
    let reply =
        on_device(view, &options, |client| Ok(client.call(Element::new("file-list").leaf("path", path))?))?;
    options.warnings("junos.rpc_file_list").iter().for_each(|warning| log::warn!("{warning}"));
    Ok(
        dict! { "files" => reply.body().map_or_else(Dict::new, |body| by_name(body, untrimmed)), "success" => true },
    )
}

fn untrimmed(node: Node) -> Value {
    if node.text().trim().is_empty() { by_name(node, untrimmed).into() } else { node.text().into() }
}

fn only_on_junos() -> Dict {
    dict! { "success" => false, "message" => "This method is unsupported on the current operating system!" }
}

/// Is for a minion that runs on Junos itself. On a proxy it says so, as in Salt.
///
///     salt 'device' junos.file_compare /var/tmp/a /var/tmp/b
#[function]
pub fn file_compare(_file1: Value, _file2: Value, _kwargs: Keywords) -> Result<Dict> {
    Ok(only_on_junos())
}

/// Is for a minion that runs on Junos itself. On a proxy it says so, as in Salt.
///
///     salt 'device' junos.fsentry_exists /var/tmp
#[function]
pub fn fsentry_exists(_dir: Value, _kwargs: Keywords) -> Result<Dict> {
    Ok(only_on_junos())
}

/// Is for a minion that runs on Junos itself. On a proxy it says so, as in Salt.
///
///     salt 'device' junos.dir_copy /var/db/scripts re1:
#[function]
pub fn dir_copy(
    _source: Value,
    _dest: Value,
    #[default(false)] _force: bool,
    _kwargs: Keywords,
) -> Result<Dict> {
    Ok(only_on_junos())
}

/// Is for a minion that runs on Junos itself. On a proxy it fails, as in Salt; `junos.facts` has `re_info`.
///
///     salt 'device' junos.routing_engine
#[function]
pub fn routing_engine(_kwargs: Keywords) -> Result<Dict> {
    Ok(dict! { "success" => false })
}
