//! Salt's Jinja filters, tests and global functions.

mod collections;
mod combinatorics;
mod digests;
mod machine;
mod nested;
mod network;
mod patterns;
mod query;
mod random;
mod serializers;
mod sets;
mod strings;
mod xml;

use brine_jinja::{Library, Runtime, bind, require, truth};
use brine_runtime::Context;
use brine_text::hash::Algorithm;
use brine_value::{Args, Dict, Result, Str, Value, bail};

/// The entry of a filter that must first pass the [`FilterGate`].
macro_rules! gated {
    ($name:ident) => {
        (stringify!($name), |runtime, value, args| {
            gate(runtime, stringify!($name))?;
            machine::$name(runtime, value, args)
        })
    };
}

pub static LIBRARY: Library = Library {
    filters: &[
        ("append_dict_key_value", |_, value, args| nested::grow("append", value, args)),
        ("avg", collections::average),
        ("base64_decode", digests::base64_decode),
        ("base64_encode", digests::base64_encode),
        ("check_whitelist_blacklist", patterns::check_lists),
        ("combinations", combinatorics::combinations),
        ("combinations_with_replacement", combinatorics::combinations_with_replacement),
        ("compare_dicts", sets::compare_dicts),
        ("compare_lists", sets::compare_lists),
        ("compress", combinatorics::compress),
        ("contains_whitespace", strings::contains_whitespace),
        ("date_format", strings::strftime),
        ("dict_to_sls_yaml_params", serializers::dict_to_sls_yaml_params),
        ("difference", sets::difference),
        gated!(dns_check),
        ("exactly_n_true", collections::exactly_n_true),
        ("exactly_one_true", collections::exactly_one_true),
        ("extend_dict_key_value", |_, value, args| nested::grow("extend", value, args)),
        gated!(file_hashsum),
        ("filter_by_networks", network::filter_by_networks),
        ("flatten", nested::flatten),
        ("from_entries", collections::from_entries),
        ("gen_mac", random::gen_mac),
        gated!(get_uid),
        ("hmac", digests::hmac),
        ("hmac_compute", digests::hmac_compute),
        ("http_query", machine::http_query),
        ("human_to_bytes", strings::human_to_bytes),
        ("intersect", sets::intersect),
        ("ip_host", network::ip_host),
        ("ipaddr", |_, value, args| network::select("ipaddr", &[4, 6], value, args)),
        ("ipv4", |_, value, args| network::select("ipv4", &[4], value, args)),
        ("ipv6", |_, value, args| network::select("ipv6", &[6], value, args)),
        ("ipwrap", network::ipwrap),
        gated!(is_bin_file),
        gated!(is_empty),
        ("is_hex", strings::is_hex),
        ("is_ip", |_, value, args| network::is_address("is_ip", &[4, 6], value, args)),
        ("is_ipv4", |_, value, args| network::is_address("is_ipv4", &[4], value, args)),
        ("is_ipv6", |_, value, args| network::is_address("is_ipv6", &[6], value, args)),
        ("is_iter", collections::is_iter),
        ("is_list", |runtime, value, args| is_list(runtime, value, args).map(Value::from)),
        gated!(is_text_file),
        ("json", serializers::json),
        ("json_decode_dict", nested::encode_dict),
        ("json_decode_list", nested::encode_list),
        ("json_encode_dict", nested::encode_dict),
        ("json_encode_list", nested::encode_list),
        ("json_query", query::json_query),
        gated!(list_files),
        ("load_json", serializers::load_json),
        ("load_text", serializers::load_text),
        ("load_yaml", serializers::load_yaml),
        ("mac_str_to_bytes", network::mac_str_to_bytes),
        ("max", |_, value, args| collections::extreme("max", value, args)),
        ("md5", |_, value, args| digests::digest(Algorithm::Md5, value, args)),
        ("method_call", collections::method_call),
        ("min", |_, value, args| collections::extreme("min", value, args)),
        ("mysql_to_dict", strings::mysql_to_dict),
        ("network_hosts", network::network_hosts),
        ("network_size", network::network_size),
        ("path_join", strings::path_join),
        ("permutations", combinatorics::permutations),
        ("product", combinatorics::product),
        ("python", serializers::python),
        ("quote", strings::quote),
        ("rand_str", random::random_hash),
        ("random_hash", random::random_hash),
        ("random_sample", random::random_sample),
        ("random_shuffle", random::random_shuffle),
        ("random_str", random::random_str),
        ("regex_escape", patterns::regex_escape),
        ("regex_match", patterns::regex_match),
        ("regex_replace", patterns::regex_replace),
        ("regex_search", patterns::regex_search),
        ("sequence", collections::sequence),
        ("set_dict_key_value", nested::set),
        ("sha1", |_, value, args| digests::digest(Algorithm::Sha1, value, args)),
        ("sha256", |_, value, args| digests::digest(Algorithm::Sha256, value, args)),
        ("sha512", |_, value, args| digests::digest(Algorithm::Sha512, value, args)),
        ("skip", |_, _, args| no_arguments("skip", args).map(|()| "".into())),
        ("sorted_ignorecase", collections::sorted_ignorecase),
        ("str_to_num", strings::to_num),
        ("strftime", strings::strftime),
        ("substring_in_list", collections::substring_in_list),
        ("symmetric_difference", sets::symmetric_difference),
        ("to_bool", collections::to_bool),
        ("to_bytes", strings::to_bytes),
        ("to_camelcase", strings::to_camelcase),
        ("to_entries", collections::to_entries),
        ("to_num", strings::to_num),
        ("to_snake_case", strings::to_snake_case),
        ("tojson", serializers::tojson),
        ("traverse", nested::traverse),
        ("union", sets::union),
        ("unique", sets::unique),
        ("update_dict_key_value", |_, value, args| nested::grow("update", value, args)),
        ("uuid", digests::uuid),
        gated!(which),
        ("xml", xml::xml),
        ("yaml", serializers::yaml),
        ("yaml_dquote", serializers::yaml_dquote),
        ("yaml_encode", serializers::yaml_encode),
        ("yaml_squote", serializers::yaml_squote),
        ("zip", combinatorics::zip),
        ("zip_longest", combinatorics::zip_longest),
    ],
    tests: &[("equalto", is_equal_to), ("list", is_list), ("match", patterns::is_match)],
    functions: &[
        ("ifelse", |runtime, args| context(runtime)?.call("match.ifelse", args)),
        ("odict", ordered_dict),
        ("raise", raise),
    ],
    ..Library::EMPTY
};

/// Attached to a node to hear of, and perhaps refuse, each filter that looks at the machine or the network.
pub struct FilterGate(pub fn(&Context, &str) -> Result<()>);

fn gate(runtime: &Runtime, filter: &str) -> Result<()> {
    let context = context(runtime)?;
    context.node().attachments.get().map_or(Ok(()), |FilterGate(ask)| ask(context, filter))
}

fn is_list(_: &Runtime, value: Value, args: Args) -> Result<bool> {
    no_arguments("is_list", args).map(|()| value.as_list().is_some())
}

fn is_equal_to(_: &Runtime, value: Value, args: Args) -> Result<bool> {
    let ([other], []) = bind("equalto", args, ["other"], [])?;
    Ok(require(&value)? == require(&other)?)
}

fn ordered_dict(_: &Runtime, args: Args) -> Result<Value> {
    brine_jinja::new_dict(args).map(|dict| dict.into_ordered_dict().into())
}

fn raise(_: &Runtime, args: Args) -> Result<Value> {
    let ([message], []) = bind("raise", args, ["msg"], [])?;
    bail!(Value, "{}", require(&message)?)
}

fn context<'a>(runtime: &'a Runtime) -> Result<&'a Context> {
    runtime.state()
}

fn no_arguments(filter: &str, args: Args) -> Result<()> {
    bind(filter, args, [], []).map(drop)
}

/// An optional argument that is false unless given.
fn flag(argument: Option<Value>) -> Result<bool> {
    truth(&argument.unwrap_or_default())
}

/// An optional argument for which `None` is the same as leaving it out.
fn given(argument: Option<Value>) -> Option<Value> {
    argument.filter(|value| !value.is_none())
}

/// A value that must be text already.
fn string(value: &Value) -> Result<Str> {
    match require(value)? {
        Value::Str(text) | Value::Markup(text) => Ok(text.clone()),
        _ => bail!(Type, "expected string or bytes-like object, got '{}'", value.type_name()),
    }
}

fn string_or(argument: Option<Value>, default: &str) -> Result<Str> {
    given(argument).map_or_else(|| Ok(default.into()), |value| string(&value))
}

/// Bytes, or text as its UTF-8.
fn octets(value: &Value) -> Result<&[u8]> {
    match require(value)?.as_bytes() {
        Some(bytes) => Ok(bytes),
        None => bail!(Type, "expected str, bytes, or bytearray not <class '{}'>", value.type_name()),
    }
}

fn mapping(value: &Value) -> Result<&Dict> {
    match require(value)?.as_dict() {
        Some(dict) => Ok(dict),
        None => bail!(Attribute, "'{}' object has no attribute 'items'", value.type_name()),
    }
}

/// A whole number that is not negative.
fn count(value: &Value) -> Result<usize> {
    match require(value)?.as_int().map(usize::try_from) {
        Some(Ok(count)) => Ok(count),
        Some(Err(_)) => bail!(Value, "expected a count, got {value}"),
        None => bail!(Type, "'{}' object cannot be interpreted as an integer", value.type_name()),
    }
}
