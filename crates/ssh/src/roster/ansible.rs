//! An Ansible inventory as a roster. As in Salt, `ansible-inventory` reads it, so every kind of inventory works.

use std::collections::HashSet;
use std::path::Path;

use brine_protocol::TargetSpec;
use brine_runtime::Context;
use brine_toolkit::tool;
use brine_value::{Data, Dict, Result, Str, Value, bail, json};

/// Each variable with its field in a roster. The others become settings of jobs.
const FIELDS: [(&str, &str); 17] = [
    ("ansible_ssh_common_args", "ansible_ssh_common_args"),
    ("ansible_ssh_extra_args", "ansible_ssh_extra_args"),
    ("ansible_ssh_host", "host"),
    ("ansible_host", "host"),
    ("ansible_ssh_port", "port"),
    ("ansible_port", "port"),
    ("ansible_ssh_user", "user"),
    ("ansible_user", "user"),
    ("ansible_ssh_pass", "passwd"),
    ("ansible_password", "passwd"),
    ("ansible_ssh_private_key_file", "priv"),
    ("ansible_private_key_file", "priv"),
    ("ansible_sudo_pass", "sudo_passwd"),
    ("ansible_become_pass", "sudo_passwd"),
    ("ansible_become_password", "sudo_passwd"),
    ("ansible_become", "sudo"),
    ("ansible_become_user", "sudo_user"),
];

pub(super) struct Inventory(Value);

impl Inventory {
    pub fn load(context: &Context, path: &Path) -> Result<Self> {
        let command = tool::command(context, "ansible-inventory")?.arg("--inventory").arg(path).arg("--list");
        let output = context.host().probe(&command)?;
        if !output.succeeded() {
            bail!(Config, "ansible-inventory cannot read {}: {}", path.display(), tool::complaint(&output));
        }
        json::load(&output.stdout_text()).map(Self)
    }

    pub fn hosts(&self) -> Dict {
        let variables = self.0.get("_meta").and_then(|meta| meta.get("hostvars")).unwrap_or_default();
        let fields_of =
            |id: &str| fields(variables.get(id).and_then(|own| own.as_dict().cloned()).unwrap_or_default());
        self.members("all".into()).into_iter().map(|id| (id.clone(), fields_of(&id))).collect()
    }

    /// A nodegroup is a group of the inventory.
    pub fn resolve_group(&self, target: &TargetSpec) -> TargetSpec {
        if &*target.kind != "nodegroup" {
            return target.clone();
        }
        let expression = Data::list(self.members(target.expression.to_string().into()));
        TargetSpec { kind: "list".into(), expression, ..target.clone() }
    }

    fn members(&self, group: Str) -> Vec<Str> {
        let (mut groups, mut seen, mut hosts) = (vec![group], HashSet::new(), Vec::new());
        while let Some(group) = groups.pop() {
            let listed = |key| {
                let names = self.0.get(&group).and_then(|group| group.get(key)?.to_vec());
                names.unwrap_or_default().into_iter().map(|name| name.to_str())
            };
            if seen.insert(group.clone()) {
                hosts.extend(listed("hosts"));
                groups.extend(listed("children").rev());
            }
        }
        hosts
    }
}

fn fields(variables: Dict) -> Dict {
    let (variables, fields) = (variables.copy(), Dict::new());
    if variables.contains("ansible_sudo_pass") {
        fields.insert("sudo", true);
    }
    for (variable, field) in FIELDS {
        variables.remove(variable).into_iter().for_each(|value| fields.insert(field, value));
    }
    // An INI file gives `ansible_become=no` as text.
    if let Some(Value::Str(word)) = fields.get("sudo") {
        fields.insert("sudo", ["1", "on", "true", "y", "yes"].contains(&word.to_lowercase().as_str()));
    }
    if !variables.is_empty() {
        fields.insert("ansible_variables", variables);
    }
    fields
}
