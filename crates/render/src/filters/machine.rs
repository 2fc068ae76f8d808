//! Filters that look at the machine or the network.

use std::collections::BTreeSet;
use std::fs;
use std::io::Read;
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

use brine_jinja::{Runtime, bind, require, truth};
use brine_text::codec::is_binary;
use brine_text::hash::Algorithm;
use brine_text::ip;
use brine_value::{Args, Error, FromValue, Result, Value, bail};

use super::{context, given, no_arguments, string, string_or};

const CONNECT_TIME_LIMIT: Duration = Duration::from_secs(2);

fn path(filter: &str, value: &Value, args: Args) -> Result<PathBuf> {
    no_arguments(filter, args)?;
    Ok(PathBuf::from(&*string(value)?))
}

pub(super) fn which(runtime: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("which", args)?;
    Ok(if truth(&value)? { context(runtime)?.host().which(&string(&value)?).into() } else { Value::None })
}

pub(super) fn get_uid(runtime: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("get_uid", args)?;
    let accounts = context(runtime)?.host().accounts();
    let user =
        if value.is_none() { accounts.current_user() } else { accounts.user_by_name(&string(&value)?) };
    Ok(user.map(|user| user.uid).into())
}

pub(super) fn is_empty(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    Ok(path("is_empty", &value, args)?.metadata().is_ok_and(|metadata| metadata.len() == 0).into())
}

/// Whether the first `length` bytes look binary. `None` unless it is a regular file that can be read.
fn starts_binary(path: &str, length: u64) -> Option<bool> {
    let mut start = Vec::new();
    brine_host::open_regular(path).ok()?.0.take(length).read_to_end(&mut start).ok()?;
    Some(is_binary(&start))
}

pub(super) fn is_bin_file(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("is_bin_file", args)?;
    Ok((starts_binary(&string(&value)?, 2048) == Some(true)).into())
}

pub(super) fn is_text_file(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [length]) = bind("is_text_file", args, [], ["blocksize"])?;
    Ok((starts_binary(&string(&value)?, length.map_or(Ok(512), u64::from_value)?) == Some(false)).into())
}

pub(super) fn file_hashsum(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [form, _]) = bind("file_hashsum", args, [], ["form", "chunk_size"])?;
    let (path, form) = (string(&value)?, string_or(form, "sha256")?);
    let Some(algorithm) = Algorithm::from_name(&form) else { bail!(Value, "Invalid hash type: {form}") };
    let (file, _) = brine_host::open_regular(&*path)?;
    algorithm
        .hex_of_reader(file)
        .map(Value::from)
        .map_err(|cause| Error::io(format_args!("read {path}"), cause))
}

/// A directory and all below it, sorted. Links are followed, but no directory is read twice.
pub(super) fn list_files(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let (mut found, mut visited) = (BTreeSet::new(), BTreeSet::new());
    let mut pending = vec![path("list_files", &value, args)?];
    while let Some(path) = pending.pop() {
        if path
            .metadata()
            .is_ok_and(|metadata| metadata.is_dir() && visited.insert((metadata.dev(), metadata.ino())))
        {
            pending.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()));
        }
        found.insert(path);
    }
    Ok(Value::List(found.into_iter().collect()))
}

/// The first of the name's addresses that answers on the port, or else its first.
pub(super) fn dns_check(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([port], [_, ipv6]) = bind("dns_check", args, ["port"], ["safe", "ipv6"])?;
    let name = string(&value)?;
    let resolved = (&*name, u16::from_value(port)?).to_socket_addrs();
    let mut addresses: Vec<SocketAddr> = resolved.into_iter().flatten().collect();
    if let Some(wants_ipv6) = given(ipv6).as_ref().map(truth).transpose()? {
        let keeps_ipv6 = wants_ipv6 && addresses.iter().any(SocketAddr::is_ipv6);
        addresses.retain(|address| address.is_ipv6() == keeps_ipv6);
    }
    let answers = |address: &&SocketAddr| {
        addresses.len() == 1 || TcpStream::connect_timeout(address, CONNECT_TIME_LIMIT).is_ok()
    };
    match addresses.iter().find(answers).or(addresses.first()).map(SocketAddr::ip) {
        Some(address) if address.is_ipv6() => Ok(format!("[{}]", ip::to_text(address)).into()),
        Some(address) => Ok(address.to_string().into()),
        None => bail!(Os, "DNS lookup or connection check of '{name}' failed."),
    }
}

pub(super) fn http_query(runtime: &Runtime, value: Value, mut args: Args) -> Result<Value> {
    const LEADING: [&str; 5] = ["method", "params", "data", "data_file", "header_dict"];
    let positional = std::mem::replace(&mut args.positional, vec![require(&value)?.clone()]);
    if positional.len() > LEADING.len() {
        bail!(Type, "http_query() takes the arguments after header_dict by name only");
    }
    args.named.extend(LEADING.map(Into::into).into_iter().zip(positional));
    context(runtime)?.call("http.query", args)
}
