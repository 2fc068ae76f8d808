//! `state.pkg`: a run that was compiled elsewhere and arrives as an archive.

use std::path::Path;
use std::sync::Arc;

use brine_host::{Access, Command};
use brine_roots::Roots;
use brine_runtime::prelude::*;
use brine_text::hash::Algorithm;
use brine_value::{FromValue, json};

use super::session::{Answer, Refusal, Session, answer};
use crate::{compile, store};

/// Runs the states in a `.tgz` that holds `lowstate.json`, a directory of files for each environment, and
/// optionally `pillar.json` and `roster_grains.json`. The archive must have the checksum `pkg_sum`.
///
///     salt '*' state.pkg /tmp/salt_state.tgz 760a9353810e36f6d81416366fc426dc md5
#[function(output = "highstate")]
pub fn pkg(
    context: &Context,
    pkg_path: &str,
    pkg_sum: &str,
    hash_type: &str,
    test: Option<Value>,
    kwargs: Keywords,
) -> Result<Value> {
    let Some(algorithm) = Algorithm::from_name(hash_type) else {
        bail!(Invocation, "Invalid hash type: {hash_type}");
    };
    // What is unpacked is the very bytes that were checked.
    let archive = brine_host::read_regular(pkg_path)?;
    if !algorithm.hex(&archive).eq_ignore_ascii_case(pkg_sum) {
        bail!(Execution, "{pkg_path} does not have the {hash_type} checksum {pkg_sum}");
    }
    let cachedir = context.config().path("cachedir");
    let root = cachedir.join(format!("state_package_{:016x}", fastrand::u64(..)));
    context.writer().create_directory(&cachedir, Access::KEEP)?;
    context.writer().create_directory(&root, Access::PRIVATE_DIRECTORY)?;
    let answered = answer(context, || {
        unpack(context, archive, &root)?;
        run(context, &root, test, &kwargs.0)
    });
    context.writer().remove(&root)?;
    answered
}

fn unpack(context: &Context, archive: Vec<u8>, root: &Path) -> Result<()> {
    let command = Command::new("tar").args(["-x", "-z", "-o", "-f", "-"]).cwd(root).stdin(archive);
    let output = context.writer().run(&command)?;
    if output.code != 0 {
        bail!(Execution, "Cannot unpack the states: {}", String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(())
}

fn run(caller: &Context, root: &Path, test: Option<Value>, options: &Dict) -> Answer {
    let lowstate = Vec::<Value>::from_value(read_json(&root.join("lowstate.json"))?)?;
    let Some(lows) = lowstate.iter().map(|low| low.as_dict().cloned()).collect::<Option<Vec<_>>>() else {
        // Whoever compiled it met mistakes, and packed those.
        return Err(Refusal::listing(lowstate.iter().map(Value::to_string).collect()));
    };
    let optional =
        |name: &str| Some(root.join(name)).filter(|path| path.exists()).map(|path| read_json(&path));
    if let Some(pillar) = optional("pillar.json") {
        options.insert("pillar", pillar?);
    }
    if let Some(grains) = optional("roster_grains.json") {
        caller.grains().update(&Dict::from_value(grains?)?);
    }
    let saltenvs = store::names_in(root)?.into_iter().filter(|name| root.join(name).is_dir());
    let roots: Dict = saltenvs.map(|name| (name.clone(), list![root.join(name)])).collect();
    let mut config = caller.config().clone();
    config.set("file_roots", Value::from(roots).freeze()?);

    let session = Session::for_running(caller, test, options.get("queue"), options)?;
    let session = session.with_files(Arc::new(Roots::files(&config)))?;
    Ok(session.run_program(&compile::from_lows(&session.context, lows)?).into())
}

fn read_json(path: &Path) -> Result<Value> {
    json::load(&String::from_value(Value::bytes(brine_host::read_regular(path)?))?)
}
