//! The `acl` functions.

use brine_runtime::prelude::*;
use brine_toolkit::tool;

use super::entries::{Class, FileList, Files, Rights};

pub static FUNCTIONS: Module = Module::new("acl", &[&DELFACL, &GETFACL, &MODFACL, &VERSION, &WIPEFACLS])
    .when(|view| {
        let reason =
            "The linux_acl execution module cannot be loaded: the getfacl binary is not in the path.";
        tool::needs(view, "getfacl", reason)
    });

fn files(Rest(paths): Rest, is_recursive: bool) -> Files {
    Files { paths: paths.iter().map(Value::to_string).collect(), is_recursive }
}

fn entry(acl_type: &str, name: &str) -> Result<String> {
    let Some(class) = Class::parse(acl_type) else { bail!(Invocation, "ACL Type does not exist") };
    class.naming(name)
}

/// Returns the version of `getfacl`.
///
///     salt '*' acl.version
#[function]
fn version(view: &View) -> Result<String> {
    let banner = view.host().probe(&tool::command(view, "getfacl")?.arg("--version"))?.stdout_text();
    Ok(banner.split_whitespace().nth(1).unwrap_or_default().into())
}

/// Returns the access control list of each path.
///
///     salt '*' acl.getfacl /srv/shared recursive=True
#[function]
fn getfacl(view: &View, args: Rest, #[default(false)] recursive: bool) -> Result<Dict> {
    Ok(files(args, recursive).read(view)?.iter().map(|list| (list.field("file"), describe(list))).collect())
}

fn describe(list: &FileList) -> Dict {
    let (described, defaults) = (dict! { "comment" => &list.header }, Dict::new());
    for (flag, name) in list.field("flags").chars().zip(["suid", "sgid", "sticky"]) {
        if flag != '-' {
            described.insert(name, true);
        }
    }
    for entries in list.entries.chunk_by(|one, next| one.class == next.class) {
        let Some(Class { is_default, tag }) = entries.first().map(|entry| entry.class) else { continue };
        let own_name = list.field(if tag == "user" { "owner" } else { tag });
        let items = entries.iter().map(|entry| {
            let has = |bit: u8| entry.bits & bit != 0;
            let permissions = dict! { "read" => has(4), "write" => has(2), "execute" => has(1) };
            let name = if entry.name.is_empty() { &*own_name } else { &entry.name };
            dict! { name => dict! { "permissions" => permissions, "octal" => u32::from(entry.bits) } }
        });
        let holder = if is_default { &defaults } else { &described };
        holder.insert(tag, Vec::from_iter(items));
    }
    if !defaults.is_empty() {
        described.insert("defaults", defaults);
    }
    described
}

/// Adds or changes one entry on each path.
///
///     salt '*' acl.modfacl user ann rwx /srv/shared
#[function]
fn modfacl(
    context: &Context,
    acl_type: &str,
    #[default("")] acl_name: &str,
    #[default("")] perms: Rights,
    args: Rest,
    #[default(false)] recursive: bool,
    #[default(false)] _raise_err: bool,
) -> Result<bool> {
    let entry = format!("{}:{}", entry(acl_type, acl_name)?, perms.spelled());
    files(args, recursive).change(context, &["-m", &entry]).map(|()| true)
}

/// Removes one entry from each path.
///
///     salt '*' acl.delfacl user ann /srv/shared
#[function]
fn delfacl(
    context: &Context,
    acl_type: &str,
    #[default("")] acl_name: &str,
    args: Rest,
    #[default(false)] recursive: bool,
) -> Result<bool> {
    files(args, recursive).change(context, &["-x", &entry(acl_type, acl_name)?]).map(|()| true)
}

/// Removes all the entries that go beyond each path's mode.
///
///     salt '*' acl.wipefacls /srv/shared
#[function]
fn wipefacls(context: &Context, args: Rest, #[default(false)] recursive: bool) -> Result<bool> {
    files(args, recursive).change(context, &["-b"]).map(|()| true)
}
