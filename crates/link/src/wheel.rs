//! The `key` wheel functions: what `salt-key` does, as data and with no questions.

use std::collections::HashMap;
use std::path::Path;

use brine_host::{Access, Links, read_regular};
use brine_master::KeyStatus;
use brine_protocol::MinionId;
use brine_runtime::prelude::*;

use crate::keyring::{Change, Keyring, LOCAL, Patterns, Selection};
use crate::signature::Signing;
use crate::{Identity, pem};

pub static MODULE: Module = Module::new(
    "key",
    &[
        &ACCEPT,
        &ACCEPT_DICT,
        &DELETE,
        &DELETE_DICT,
        &FINGER,
        &FINGER_MASTER,
        &GENERATE,
        &GEN_ACCEPT,
        &GEN_KEYS,
        &GEN_SIGNATURE,
        &GLOB_MATCH,
        &LIST,
        &LIST_ALL,
        &MASTER_KEY_STR,
        &PRINT,
        &REJECT,
        &REJECT_DICT,
    ],
)
.aliases(&[("name_match", &GLOB_MATCH)]);

const MASTER_KEY: &str = "master.pub";

/// Lists the keys of one kind: `accepted`, `unaccepted`, `rejected`, `denied` or `all`.
///
///     salt-call saltutil.wheel key.list accepted
#[function]
fn list(view: &View, match_: &str) -> Result<Dict> {
    let keyring = Keyring::new(view.config());
    let listing = keyring.list(match_)?.unwrap_or_default();
    if match_.starts_with("all") {
        listing.insert(LOCAL, keyring.local_names());
    }
    Ok(listing)
}

/// Lists all minions' keys by status, and the master's own under `local`.
///
///     salt-call saltutil.wheel key.list_all
#[function]
fn list_all(view: &View) -> Result<Dict> {
    list(view, "all")
}

/// Lists the keys that match, by status. `match` is a glob, or several in a list or with commas between.
///
///     salt-call saltutil.wheel key.glob_match 'web*'
#[function]
fn glob_match(view: &View, match_: Value) -> Result<Dict> {
    Ok(Keyring::new(view.config()).select(&patterns(&match_))?.names())
}

/// Returns the public keys that match, by status.
///
///     salt-call saltutil.wheel key.print 'web*'
#[function]
fn print(view: &View, match_: Value) -> Result<Dict> {
    Keyring::new(view.config()).texts(&patterns(&match_))
}

/// Returns the master's public key.
///
///     salt-call saltutil.wheel key.master_key_str
#[function]
fn master_key_str(view: &View) -> Result<Dict> {
    let text = read_regular(view.config().path("pki_dir").join(MASTER_KEY))?;
    let Some(key) = pem::decode_public(&text) else { bail!(Value, "{MASTER_KEY} is not a public key") };
    let name = format!("{}.pub", view.node().id.strip_suffix("_master").unwrap_or(&view.node().id));
    Ok(dict! { LOCAL => dict! { name => pem::encode_public(&key).trim_end() } })
}

/// Returns the fingerprints of the keys that match, by status.
///
///     salt-call saltutil.wheel key.finger 'web*'
#[function]
fn finger(view: &View, match_: Value, hash_type: Option<&str>) -> Result<Dict> {
    Keyring::new(view.config()).fingerprints(&patterns(&match_), hash_type)
}

/// Returns the fingerprint of the master's key, which is the value for `master_finger`.
///
///     salt-call saltutil.wheel key.finger_master
#[function]
fn finger_master(view: &View, hash_type: Option<&str>) -> Result<Dict> {
    let own = finger(view, MASTER_KEY.into(), hash_type)?.get(LOCAL);
    Ok(dict! { LOCAL => own.unwrap_or_else(|| dict! { MASTER_KEY => "" }.into()) })
}

/// Accepts the pending keys that match, and lists the matching keys as they are afterwards.
///
///     salt-call saltutil.wheel key.accept 'web*'
#[function]
fn accept(
    context: &Context,
    match_: Value,
    #[default(false)] include_rejected: bool,
    #[default(false)] include_denied: bool,
) -> Result<Dict> {
    let included = [(KeyStatus::Rejected, include_rejected), (KeyStatus::Denied, include_denied)];
    change_matching(context, Change::Accept, &match_, &included)
}

/// As `key.accept`, for ids listed by status, as `key.list_all` gives them.
///
///     salt-call saltutil.wheel key.accept_dict '{minions_pre: [web1, web2]}'
#[function]
fn accept_dict(
    context: &Context,
    match_: Dict,
    #[default(false)] include_rejected: bool,
    #[default(false)] include_denied: bool,
) -> Result<Dict> {
    let included = [(KeyStatus::Rejected, include_rejected), (KeyStatus::Denied, include_denied)];
    change_listed(context, Change::Accept, &match_, &included)
}

/// Rejects the pending keys that match, and lists the matching keys as they are afterwards.
///
///     salt-call saltutil.wheel key.reject 'web*'
#[function]
fn reject(
    context: &Context,
    match_: Value,
    #[default(false)] include_accepted: bool,
    #[default(false)] include_denied: bool,
) -> Result<Dict> {
    let included = [(KeyStatus::Accepted, include_accepted), (KeyStatus::Denied, include_denied)];
    change_matching(context, Change::Reject, &match_, &included)
}

/// As `key.reject`, for ids listed by status, as `key.list_all` gives them.
///
///     salt-call saltutil.wheel key.reject_dict '{minions_pre: [web1, web2]}'
#[function]
fn reject_dict(
    context: &Context,
    match_: Dict,
    #[default(false)] include_accepted: bool,
    #[default(false)] include_denied: bool,
) -> Result<Dict> {
    let included = [(KeyStatus::Accepted, include_accepted), (KeyStatus::Denied, include_denied)];
    change_listed(context, Change::Reject, &match_, &included)
}

/// Deletes the keys that match, whatever their status, and lists any that are left.
///
///     salt-call saltutil.wheel key.delete 'web*'
#[function]
fn delete(context: &Context, match_: Value) -> Result<Dict> {
    change_matching(context, Change::Delete, &match_, &[])
}

/// As `key.delete`, for ids listed by status, as `key.list_all` gives them.
///
///     salt-call saltutil.wheel key.delete_dict '{minions: [web1, web2]}'
#[function]
fn delete_dict(context: &Context, match_: Dict) -> Result<Dict> {
    change_listed(context, Change::Delete, &match_, &[])
}

/// Makes a key pair and returns it as `priv` and `pub`. Nothing is stored, so `id_` makes no difference.
///
///     salt-call saltutil.wheel key.gen keysize=4096
#[function(name = "gen")]
fn generate(r#id_: Option<&str>, #[default(2048)] keysize: i64) -> Result<Dict> {
    _ = r#id_;
    let (private, public) = Identity::generate(keysize)?;
    Ok(dict! { "priv" => private, "pub" => pem::encode_public(&public) })
}

/// Makes a key pair, accepts its public key for `id_`, and returns the pair. If the id has a key already,
/// it returns nothing, unless `force` replaces that key. All but letters, digits, dots and dashes are
/// dropped from the id.
///
///     salt-call saltutil.wheel key.gen_accept web3
#[function]
fn gen_accept(
    context: &Context,
    r#id_: Value,
    #[default(2048)] keysize: i64,
    #[default(false)] force: bool,
) -> Result<Dict> {
    let name = r#id_.to_str().replace(|c: char| !c.is_ascii_alphanumeric() && !".-".contains(c), "");
    let (id, keyring) = (MinionId::new(name.trim_matches('.'))?, Keyring::new(context.config()));
    let taken = keyring
        .select(&Patterns::parse(&id))?
        .open_to(Change::Accept, &[KeyStatus::Accepted, KeyStatus::Rejected]);
    if !taken.is_empty() && !force {
        return Ok(Dict::new());
    }
    let (private, public) = Identity::generate(keysize)?;
    keyring.seed(&id, &public)?;
    Ok(dict! { "priv" => private, "pub" => pem::encode_public(&public) })
}

/// Makes `keyname.pem` and `keyname.pub` in `keydir`, owned by `user`, unless they exist, and returns the
/// fingerprint. The defaults are `minion` and the `pki_dir`.
///
///     salt-call saltutil.wheel key.gen_keys keydir=/root/keys keyname=web3
#[function]
fn gen_keys(
    context: &Context,
    keydir: Option<&str>,
    keyname: Option<&str>,
    keysize: Option<i64>,
    user: Option<&str>,
) -> Result<String> {
    let config = context.config();
    let find = |name| {
        let user = context.host().accounts().user_by_name(name);
        user.ok_or_else(|| Error::new(ErrorKind::Invocation, format!("User not found: \"{name}\"")))
    };
    let owner = Access { user: user.map(find).transpose()?.map(|user| user.uid), ..Access::KEEP };
    let folder = given_path(keydir).map_or_else(|| config.path("pki_dir"), Path::to_owned);
    let name = MinionId::new(keyname.unwrap_or("minion"))?;
    let identity = Identity::load_or_create(
        &folder,
        &name,
        keysize.or_else(|| config.int("keysize")).unwrap_or_default(),
    )?;
    for ending in ["pem", "pub"] {
        context.writer().set_access(folder.join(format!("{name}.{ending}")), owner, Links::Keep)?;
    }
    pem::fingerprint(identity.public_key(), config)
}

/// Signs the public key `pub` with the private key `priv`, into the folder `signature_path`. Each may be
/// empty, for `master.pub`, `master_sign.pem` and the `pki_dir`. It needs `openssl`.
///
///     salt-call saltutil.wheel key.gen_signature '' '' '' auto_create=True
#[function(order = "priv! pub! signature_path!")]
fn gen_signature(
    context: &Context,
    priv_: Option<&str>,
    pub_: Option<&str>,
    signature_path: Option<&str>,
    #[default(false)] auto_create: bool,
    keysize: Option<i64>,
) -> Result<Value> {
    let (private, public, folder) = (given_path(priv_), given_path(pub_), given_path(signature_path));
    Signing { private, public, folder, auto_create, keysize }.run(context.config())
}

fn given_path(text: Option<&str>) -> Option<&Path> {
    text.filter(|text| !text.is_empty()).map(Path::new)
}

fn patterns(globs: &Value) -> Patterns {
    match globs.as_list() {
        Some(_) => Patterns::new(words(globs)),
        None => Patterns::parse(&globs.to_str()),
    }
}

fn words(listed: &Value) -> impl Iterator<Item = String> + use<> {
    let items = listed.as_list().and(listed.to_vec()).unwrap_or_else(|| vec![listed.clone()]);
    items.into_iter().map(|item| item.to_string())
}

fn change_matching(
    view: &View,
    change: Change,
    globs: &Value,
    included: &[(KeyStatus, bool)],
) -> Result<Dict> {
    let (keyring, patterns) = (Keyring::new(view.config()), patterns(globs));
    apply(&keyring, change, keyring.select(&patterns)?, included)?;
    Ok(keyring.select(&patterns)?.names())
}

fn change_listed(view: &View, change: Change, listed: &Dict, included: &[(KeyStatus, bool)]) -> Result<Dict> {
    let (keyring, none) = (Keyring::new(view.config()), Patterns::exactly(std::iter::empty()));
    let entries = listed.pairs();
    let by_folder: HashMap<_, _> =
        entries.iter().map(|(name, ids)| (name.to_str(), Patterns::exactly(words(ids)))).collect();
    let chosen = keyring.select_by_folder(&|name| by_folder.get(name).unwrap_or(&none))?;
    apply(&keyring, change, chosen, included)?;
    Ok(keyring.select(&Patterns::exactly(entries.iter().flat_map(|(_, ids)| words(ids))))?.names())
}

/// A key that cannot be changed is logged, and shows in the answer where it still is.
fn apply(keyring: &Keyring, change: Change, chosen: Selection, included: &[(KeyStatus, bool)]) -> Result<()> {
    let statuses: Vec<_> =
        included.iter().filter_map(|&(status, is_included)| is_included.then_some(status)).collect();
    let mut report =
        |_: &MinionId, outcome: Result<()>| outcome.unwrap_or_else(|error| log::error!("{error}"));
    keyring.change(change, &chosen.open_to(change, &statuses), &mut report)
}
