//! Host names, models and releases, which each routing engine reports for itself.

use brine_netconf::{Element, Node, Spacing};
use brine_value::{Dict, Value, dict, list};

use super::{Group, Survey, by_engine, command, field_where, unless_empty};
use crate::reply::Reply;

const UNKNOWN_RELEASE: &str = "0.0I0.0";

pub const SOFTWARE: Group = Group {
    names: &[
        "junos_info",
        "hostname",
        "hostname_info",
        "model",
        "model_info",
        "version",
        "version_info",
        "version_RE0",
        "version_RE1",
    ],
    derive: |survey| {
        let reply = software_information(survey)?;
        let engines = by_engine(reply.body()?, "software-information");
        let (releases, host_names, models) = (Dict::new(), Dict::new(), Dict::new());
        let (mut host_name, mut model, mut release) = (None, None, None);
        for &(name, information) in &engines {
            let its_host_name = information.text_of("host-name");
            let its_model = information.text_of("product-model").map(str::to_uppercase);
            let its_release = release_of(information);
            its_host_name.into_iter().for_each(|text| host_names.insert(name, text));
            its_model.iter().for_each(|text| models.insert(name, text));
            if let Some(text) = its_release {
                releases.insert(name, dict! { "text" => text, "object" => parse_release(text)? });
            }
            let is_ours = match survey.fact("current_re").to_vec() {
                Some(ours) => is_among(name, &ours),
                None if engines.len() == 1 => true,
                None => return None,
            };
            if is_ours {
                (host_name, release) = (host_name.or(its_host_name), release.or(its_release));
                model = Some(model.or(its_model)?);
            }
        }
        let release = release.unwrap_or(UNKNOWN_RELEASE);
        let in_slots = [0, 1].map(|slot| release_in_slot(&releases, slot));
        let facts = [
            unless_empty(releases),
            host_name.into(),
            unless_empty(host_names),
            model.into(),
            unless_empty(models),
            release.into(),
            parse_release(release)?.into(),
        ];
        Some(facts.into_iter().chain(in_slots).collect())
    },
};

/// Each family of devices has its own way to speak for all its routing engines.
fn software_information(survey: &Survey) -> Option<Reply> {
    let request = || Element::new("get-software-information");
    let refusal =
        match survey.ask_as(command("show version invoke-on all-routing-engines"), Spacing::Normalized) {
            Ok(reply) => return Some(reply),
            Err(refusal) => refusal?,
        };
    if survey.is_evolved() {
        return survey.ask(request().leaf("node", "all"));
    }
    if survey.fact("vc_capable").is_true() {
        if let Some(reply) = survey.ask(command("show version all-members")) {
            return Some(reply);
        }
    } else if refusal.message().contains("Could not connect to ")
        && refusal.reply.root().descendants("software-information").next().is_some()
    {
        // One routing engine is down, and the other has answered.
        return Some(Reply { document: refusal.reply, is_excused: true });
    }
    (survey.ask(request().flag("all-servers").leaf("format", "xml")))
        .or_else(|| survey.ask(request()).filter(|reply| reply.body().is_some()))
        .or_else(|| survey.ask(request().flag("local").flag("detail")))
}

/// Older releases name themselves only in the description of a package.
fn release_of(information: Node<'_>) -> Option<&str> {
    let comment = |package| field_where(information, "package-information", ("name", package), "comment");
    if let Some(release) = information.text_of("junos-version") {
        Some(release)
    } else if let Some(comment) = comment("junos") {
        Some(comment.split_once('[')?.1.rsplit_once(']')?.0)
    } else if let Some(comment) = comment("JUNOS version") {
        Some(comment.rsplit_once(' ')?.1)
    } else {
        let release = field_where(information, "version-information", ("component", "MGD"), "release")?;
        Some(&release[..=release.rfind(|c: char| c.is_ascii_digit())?])
    }
}

fn is_among(engine: &str, ours: &[Value]) -> bool {
    let mut names = ours.iter().filter_map(Value::as_str);
    let has = |wanted| names.clone().any(|name| name == wanted);
    let is_only_engine = engine == "re0" && has("master") && !has("re1");
    is_only_engine
        || names.any(|name| {
            name == engine
                || name.ends_with(&format!("-{engine}"))
                || engine.strip_prefix("bsys-") == Some(name)
        })
}

fn release_in_slot(releases: &Dict, slot: u8) -> Value {
    let named = |prefix| releases.get(format!("{prefix}{slot}").as_str());
    let sliced = || {
        // A guest function sees its own two routing engines and those of its base system, which sees them all.
        let is_guest = |name: &str| name.starts_with("gnf") && name.ends_with(&format!("re{slot}"));
        let guest = releases.pairs().into_iter().rfind(|(name, _)| is_guest(&name.to_str()));
        named("bsys-re").and_then(|base| if releases.len() > 4 { Some(base) } else { Some(guest?.1) })
    };
    let found = named("re").or_else(|| named("node")).or_else(sliced).or_else(|| named("server"));
    found.and_then(|release| release.get("text")).into()
}

/// `21.4R3.15` is major 21.4, type R, minor 3 and build 15. `12.1X46-D65` has the minor 46, D, 65.
fn parse_release(text: &str) -> Option<Dict> {
    let (major, rest) = text.split_at(text.find(['R', 'B', 'I', 'X', 'S', 'F', '-'])?);
    let major = major.split('.').map(|part| part.parse().ok()).collect::<Option<Vec<i64>>>()?;
    let (kind, rest) = rest.split_at(1);
    let mut parts = rest.split('.');
    let (minor, build) = (parts.next()?, parts.next());
    let number = build.and_then(|build| build.parse::<i64>().ok());
    let (kind, minor, build): (_, Value, Value) = match kind {
        "X" => (kind, special_minor(minor).unwrap_or_else(|| minor.into()), number.into()),
        "I" | "-" => ("I", minor.into(), build.into()),
        _ => (kind, minor.into(), number.map_or_else(|| minor.into(), Value::from)),
    };
    Some(dict! { "major" => major, "type" => kind, "minor" => minor, "build" => build })
}

fn special_minor(minor: &str) -> Option<Value> {
    let (train, rest) = minor.split_once('-')?;
    let (letter, rest) = rest.split_at_checked(1)?;
    let number = rest.split(|c: char| !c.is_ascii_digit()).next()?;
    Some(list![train.parse::<i64>().ok()?, letter, number.parse::<i64>().ok()?].into())
}

pub const VMHOST: Group = Group {
    names: &["vmhost", "vmhost_info"],
    derive: |survey| {
        let request = Element::new("request-shell-execute").leaf("command", "sysctl -n hw.re.vmhost_mode");
        let is_vmhost = match (!survey.is_evolved()).then(|| survey.ask(request)) {
            None => Some(false),
            Some(None) => None,
            Some(Some(reply)) => Some(reply.body()?)
                .filter(|body| body.name() != "rpc-error")
                .map(|body| body.all_text().trim() == "1"),
        };
        let root_sets = if is_vmhost == Some(true) { root_sets(survey)? } else { Dict::new() };
        Some(vec![is_vmhost.into(), root_sets.into()])
    },
};

fn root_sets(survey: &Survey) -> Option<Dict> {
    let everywhere = if survey.fact("2RE").is_true() { " invoke-on all-routing-engines" } else { "" };
    let reply = survey.ask(command(&format!("show vmhost version{everywhere}")))?;
    if survey.fact("version").as_str()? < "22.2R3" {
        return Some(Dict::new());
    }
    let describe = |(engine, host)| {
        let release = |set| field_where(host, "set-disk-info", ("set-disk-name", set), "set-junos-version");
        let sets = dict! {
            "vmhost_current_root_set" => host.text_of("current-root-set"),
            "vmhost_version_set_p" => release("set p"),
            "vmhost_version_set_b" => release("set b"),
        };
        (engine, sets)
    };
    Some(by_engine(reply.body()?, "vmhost-version-information").into_iter().map(describe).collect())
}
