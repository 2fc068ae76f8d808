//! Rosters, which list the hosts and say how to reach each.

mod ansible;
mod ssh_config;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use brine_config::{Config, sdb};
use brine_protocol::TargetSpec;
use brine_runtime::{Context, Source, Template};
use brine_target::{Subject, Target};
use brine_text::glob;
use brine_value::{Data, Dict, Error, ErrorKind, Result, Str, Value, args, bail, dict};

#[derive(Clone)]
pub struct Entry {
    pub id: Str,
    /// An entry that is wrong fails its own host, and no other.
    pub fields: Result<Data>,
}

impl Entry {
    pub fn with_field(&self, name: &str, value: impl Into<Value>) -> Self {
        let changed = |fields: Data| {
            let fields = fields.thaw_dict();
            fields.insert(name, value);
            Value::from(fields).freeze()
        };
        Self { id: self.id.clone(), fields: self.fields.clone().and_then(changed) }
    }
}

/// Reads the rosters that `settings` name, on a thread with a job's stack.
pub(crate) struct Roster<'a> {
    pub context: &'a Context,
    pub settings: &'a Config,
}

/// The roster file, which is also Ansible's inventory.
pub fn file(settings: &Config) -> PathBuf {
    let beside_settings =
        || settings.directory().map_or_else(brine_config::default_directory, Path::to_owned);
    settings
        .text("roster_file")
        .map_or_else(|| beside_settings().join("roster"), |file| PathBuf::from(&*file))
}

impl Roster<'_> {
    /// Where two rosters list one id, the later one counts.
    pub fn select(&self, target: &TargetSpec) -> Result<Vec<Entry>> {
        let kinds = self.settings.text("roster").unwrap_or_else(|| "flat".into());
        let mut entries: Vec<Entry> = Vec::new();
        for kind in kinds.split(',') {
            let more = match kind.trim() {
                "flat" => self.matching(self.flat()?, target)?,
                "dir" => self.folder(target)?,
                "sshconfig" => self.matching(ssh_config::hosts(self.settings)?, target)?,
                "ansible" => {
                    let inventory = ansible::Inventory::load(self.context, &existing(file(self.settings))?)?;
                    self.matching(inventory.hosts(), &inventory.resolve_group(target))?
                }
                other => {
                    bail!(Config, "Brine lacks the roster '{other}'; it has flat, dir, sshconfig and ansible")
                }
            };
            let replaced: HashSet<_> = more.iter().map(|entry| entry.id.clone()).collect();
            entries.retain(|entry| !replaced.contains(&entry.id));
            entries.extend(more);
        }
        Ok(entries)
    }

    /// As in Salt, a target that no roster lists may be `host` or `user@host`.
    pub fn select_or_resolve(&self, target: &TargetSpec) -> Result<Vec<Entry>> {
        let is_usual = self.settings.text("roster_file").is_none()
            && self.settings.text("roster").is_none_or(|kind| &*kind == "flat");
        if is_usual && !file(self.settings).exists() {
            let found = self.unlisted(target, |_| Ok(Vec::new()))?;
            // Any other target needs the roster, and reading that says what is missing.
            return if found.is_empty() { self.select(target) } else { Ok(found) };
        }
        let listed = self.select(target)?;
        if listed.is_empty() { self.unlisted(target, |host| self.select(host)) } else { Ok(listed) }
    }

    fn unlisted(
        &self,
        target: &TargetSpec,
        select: impl Fn(&TargetSpec) -> Result<Vec<Entry>>,
    ) -> Result<Vec<Entry>> {
        let Some(name) =
            target.expression.as_str().filter(|name| &*target.kind == "glob" && !glob::is_pattern(name))
        else {
            return Ok(Vec::new());
        };
        let (user, host) = name.rsplit_once('@').map_or((None, name), |(user, host)| (Some(user), host));
        let bare = TargetSpec { expression: host.into(), ..target.clone() };
        let listed = if user.is_some() { select(&bare)? } else { Vec::new() };
        if !listed.is_empty() || brine_host::names::addresses(host).is_empty() {
            return Ok(listed.iter().map(|entry| entry.with_field("user", user)).collect());
        }
        let entry = self.entry(host.into(), Ok(host.into()));
        Ok(vec![user.map_or(entry.clone(), |user| entry.with_field("user", user))])
    }

    fn flat(&self) -> Result<Dict> {
        let path = existing(file(self.settings))?;
        match self.render(&path)? {
            Value::Dict(hosts) => Ok(hosts),
            Value::None => Ok(Dict::new()),
            _ => bail!(Config, "The roster {} is not a mapping of ids to hosts", path.display()),
        }
    }

    /// A file for each host. Only those that the target may match are rendered.
    fn folder(&self, target: &TargetSpec) -> Result<Vec<Entry>> {
        let folder =
            PathBuf::from(&*self.settings.text("roster_dir").unwrap_or_else(|| "/etc/salt/roster.d".into()));
        let unreadable = |cause| Error::io(format_args!("read the roster {}", folder.display()), cause);
        let names = std::fs::read_dir(&folder).map_err(unreadable)?.map(|file| Ok(file?.file_name()));
        let mut names = names.collect::<std::io::Result<Vec<_>>>().map_err(unreadable)?;
        names.sort();
        let (target, mut entries) = (self.parse(target)?, Vec::new());
        for id in names.iter().filter_map(|name| name.to_str()).filter(|name| !name.starts_with('.')) {
            if target.needs_only_id() && !matches(&target, id, None)? {
                continue;
            }
            let fields = self.render(&folder.join(id)).inspect(|fields| {
                if let (Some(fields), Some(domain)) = (fields.as_dict(), self.settings.text("roster_domain"))
                {
                    fields.insert(
                        "host",
                        fields.get("host").unwrap_or_else(|| format!("{id}.{domain}").into()),
                    );
                }
            });
            if matches(&target, id, fields.as_ref().ok().and_then(|fields| self.grains(fields)))? {
                entries.push(self.entry(id.into(), fields));
            }
        }
        Ok(entries)
    }

    fn render(&self, path: &Path) -> Result<Value> {
        let (name, variables) = (&path.to_string_lossy(), Dict::new());
        let template = Template { name, source: Source::File(path), saltenv: "base", sls: None, variables };
        Ok(self.context.render_data(&template, None)?.data)
    }

    fn matching(&self, hosts: Dict, target: &TargetSpec) -> Result<Vec<Entry>> {
        let (target, mut entries) = (self.parse(target)?, Vec::new());
        for (id, fields) in hosts.pairs() {
            if matches(&target, &id.to_str(), self.grains(&fields))? {
                entries.push(self.entry(id.to_str(), Ok(fields)));
            }
        }
        Ok(entries)
    }

    fn parse(&self, TargetSpec { kind, expression, delimiter }: &TargetSpec) -> Result<Target> {
        if &**kind != "nodegroup" {
            return Target::parse(
                kind,
                expression,
                delimiter,
                &self.settings.get("nodegroups").unwrap_or_default(),
            );
        }
        match self.settings.get("ssh_list_nodegroups").unwrap_or_default().get(&expression.to_string()) {
            Some(ids) => Target::parse("list", ids, delimiter, &Data::None),
            None => bail!(Config, "There is no nodegroup '{expression}' in ssh_list_nodegroups"),
        }
    }

    fn defaults(&self) -> Dict {
        self.settings.get("roster_defaults").unwrap_or_default().thaw_dict()
    }

    fn grains(&self, fields: &Value) -> Option<Value> {
        fields.get("grains").or_else(|| self.defaults().get("grains"))
    }

    /// With `roster_defaults` beneath it, and its `sdb://` addresses looked up.
    fn entry(&self, id: Str, written: Result<Value>) -> Entry {
        let complete = |written: Value| {
            let fields = Dict::new();
            // They would override what the configuration of `ssh` says of its own hosts.
            if written.get("ssh_config").is_none() {
                fields.update(&self.defaults());
            }
            match written {
                Value::Dict(own) => fields.update(&own),
                host @ Value::Str(_) => fields.update(&dict! { "host" => host }),
                _ => bail!(Config, "The roster's entry for {id} must be a host's name or a mapping"),
            }
            for (name, value) in fields.pairs().into_iter().filter(|(_, value)| sdb::address(value).is_some())
            {
                fields.insert(name, self.context.call("sdb.get", args![value])?);
            }
            Value::from(fields).freeze()
        };
        Entry { fields: written.and_then(complete), id }
    }
}

/// No host has been reached yet, so its grains are those that the roster gives it.
fn matches(target: &Target, id: &str, grains: Option<Value>) -> Result<bool> {
    let grains = grains.and_then(|grains| grains.as_dict().cloned()).unwrap_or_default();
    let pillar = || bail!(Invocation, "Hosts in a roster cannot be targeted by their pillar");
    target.matches(&Subject { id, grains: &grains, pillar: &pillar })
}

fn existing(path: PathBuf) -> Result<PathBuf> {
    if !path.exists() {
        let error = Error::new(ErrorKind::Config, format!("Roster file \"{}\" not found", path.display()));
        return Err(error.with_hint("name one with --roster-file"));
    }
    Ok(path)
}
