//! One roster entry, checked, with the settings and flags behind whatever it leaves out.

use std::time::Duration;

use brine_config::{Config, Role};
use brine_protocol::MinionId;
use brine_text::suggest;
use brine_value::{Data, Dict, Result, Str, Value, bail, dict, str_repr};

use crate::roster::Entry;

/// The `priv` that leaves the choice of key to `ssh` and its agent.
pub(crate) const AGENT: &str = "agent-forwarding";

/// Every field that has an effect.
const FIELDS: &str = "allow_login_output ansible_ssh_common_args ansible_ssh_extra_args ansible_variables \
    cmd_umask disable_wipe grains host identities_only keepalive keepalive_count_max \
    keepalive_interval key_deploy mine_functions minion_opts passwd pillar port priv \
    priv_passwd remote_port_forwards set_path ssh_config ssh_options ssh_pre_flight \
    ssh_pre_flight_args ssh_pre_hook sudo sudo_passwd sudo_user thin_dir timeout tty user \
    winrm";

pub(crate) struct Destination<'a> {
    pub id: MinionId,
    fields: &'a Data,
    pub settings: &'a Config,
}

impl<'a> Destination<'a> {
    pub fn new(entry: &'a Entry, settings: &'a Config) -> Result<Self> {
        let fields = entry.fields.as_ref().map_err(Clone::clone)?;
        let destination = Self { id: MinionId::new(&entry.id)?, fields, settings };
        if destination.flag("winrm") {
            bail!(Config, "Brine does not support winrm");
        }
        for (name, _) in fields.thaw_dict().pairs() {
            let name = name.to_str();
            if !FIELDS.split(' ').any(|field| field == &*name) {
                let guess = suggest::closest(&name, FIELDS.split(' '));
                let guess = guess.map(|field| format!("; did you mean '{field}'?")).unwrap_or_default();
                log::warn!("The roster's field '{name}' of {} has no effect{guess}", entry.id);
            }
        }
        Ok(destination)
    }

    /// From the entry alone.
    pub fn own(&self, field: &str) -> Option<&Data> {
        self.fields.get(field).filter(|value| !matches!(value, Data::None))
    }

    /// From the entry, or else from the setting that has `ssh_` before the field's name.
    fn get(&self, field: &str) -> Option<Data> {
        let setting = || self.settings.get(&format!("ssh_{}", field.trim_start_matches("ssh_")));
        self.own(field).cloned().or_else(setting)
    }

    pub fn flag(&self, field: &str) -> bool {
        self.get(field).is_some_and(|value| value.is_true())
    }

    /// `None` for one that is absent, empty or `False`.
    pub fn text(&self, field: &str) -> Option<Str> {
        let is_given = |value: &Data| value.is_true() || matches!(value, Data::Int(_));
        self.get(field).filter(is_given).map(|value| value.to_string().into())
    }

    /// It is typed at a prompt, after which a second line would go to the shell.
    pub fn secret(&self, field: &str) -> Result<Option<Str>> {
        let secret = self.text(field);
        if secret.as_ref().is_some_and(|secret| secret.contains(['\n', '\r'])) {
            bail!(Config, "The {field} of {} holds a line break", self.id);
        }
        Ok(secret)
    }

    /// One text counts as a list of one.
    pub fn texts(&self, field: &str) -> Vec<String> {
        let value = self.get(field).filter(Data::is_true).unwrap_or_else(|| Data::List([].into()));
        value.one_or_many().iter().map(Data::to_string).collect()
    }

    pub fn number(&self, field: &str) -> Result<Option<u32>> {
        let Some(text) = self.text(field) else { return Ok(None) };
        let Ok(number) = text.parse() else {
            bail!(Config, "The {field} of {} must be a whole number, not {}", self.id, str_repr(&text))
        };
        Ok(Some(number))
    }

    /// A mapping from the entry, which is empty if it has none.
    pub fn map(&self, field: &str) -> Result<Data> {
        match self.own(field) {
            Some(value) if value.as_map().is_none() => {
                bail!(Config, "The {field} of {} must be a mapping", self.id)
            }
            value => Ok(value.cloned().unwrap_or_default()),
        }
    }

    /// The grains that the operator gave this host.
    pub fn grains(&self) -> Result<Dict> {
        let in_options = |options: Data| options.get("grains").cloned();
        let layers = [
            self.settings.get("ssh_minion_opts").and_then(in_options),
            in_options(self.options()?),
            self.settings.get("ssh_grains"),
            Some(self.map("grains")?),
        ];
        Ok(layers.iter().flatten().flat_map(|layer| layer.thaw_dict().pairs()).collect())
    }

    /// The entry's `minion_opts`, under the variables of an Ansible inventory.
    pub fn options(&self) -> Result<Data> {
        let options = self.map("minion_opts")?.thaw_dict();
        options.update(&self.map("ansible_variables")?.thaw_dict());
        Value::from(options).freeze()
    }

    /// The minion settings that the operator gave this host, without an inventory's variables,
    /// which may be secrets.
    pub fn minion_settings(&self) -> Result<Dict> {
        self.settings_with(&Dict::new())
    }

    /// With an inventory's variables, except one that only shares its name with a setting.
    pub fn job_settings(&self) -> Result<Dict> {
        let variables = Dict::new();
        for (name, value) in self.map("ansible_variables")?.thaw_dict().pairs() {
            match Config::from_settings(Role::Minion, &dict! { &name => &value }) {
                Ok(_) => variables.insert(name, value),
                Err(_) => log::warn!(
                    "The variable '{}' of {} does not fit the setting of that name, and is left out",
                    name.to_str(),
                    self.id
                ),
            }
        }
        self.settings_with(&variables)
    }

    fn settings_with(&self, variables: &Dict) -> Result<Dict> {
        let settings = self.settings.get("ssh_minion_opts").unwrap_or_default().thaw_dict();
        settings.update(&self.map("minion_opts")?.thaw_dict());
        settings.update(variables);
        settings.remove("pillar");
        let grains = self.grains()?;
        if !grains.is_empty() {
            settings.insert("grains", grains);
        }
        settings.insert("id", self.id.to_str());
        Ok(settings)
    }

    pub fn host(&self) -> Result<Str> {
        let host = self.own("host").map_or_else(|| self.id.to_string(), Data::to_string);
        self.checked_name("host", host.trim_matches(['[', ']']), ".-_:%")
    }

    /// `None` leaves it to the configuration of `ssh`.
    pub fn user(&self) -> Result<Option<Str>> {
        let is_left_to_ssh = self.own("ssh_config").is_some() && !self.is_given("user");
        let user = self.text("user").filter(|_| !is_left_to_ssh);
        user.map(|user| self.checked_name("user", &user, ".-_@+\\")).transpose()
    }

    /// `None` leaves it to the configuration of `ssh`.
    pub fn port(&self) -> Result<Option<u32>> {
        Ok(self.number("port")?.filter(|_| self.is_given("port")))
    }

    /// How long the host may take to let Brine in.
    pub fn timeout(&self) -> Result<Option<Duration>> {
        Ok(self
            .number("timeout")?
            .filter(|&seconds| seconds > 0)
            .map(|seconds| Duration::from_secs(seconds.into())))
    }

    fn is_given(&self, field: &str) -> bool {
        self.own(field).or(self.settings.given(&format!("ssh_{field}"))).is_some()
    }

    /// `ssh` puts these names into the shell command of a `ProxyCommand`, so they hold nothing that a shell reads.
    fn checked_name(&self, field: &str, name: &str, marks: &str) -> Result<Str> {
        let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || marks.contains(letter));
        if !is_plain || name.is_empty() || name.starts_with('-') {
            let (id, name) = (&self.id, str_repr(name));
            bail!(
                Config,
                "The {field} of {id} is {name}, but it takes only letters, digits and {marks}, with no dash first"
            );
        }
        Ok(name.into())
    }
}
