//! The `selinux` functions and states for the types of network ports.

use brine_runtime::prelude::*;
use brine_toolkit::tool;

use super::{conclude, listing, run_all, shown};

pub static FUNCTIONS: Module =
    Module::new("selinux", &[&PORT_ADD_POLICY, &PORT_DELETE_POLICY, &PORT_GET_POLICY, &PORT_MODIFY_POLICY])
        .when(super::is_installed);

pub static STATES: Module =
    Module::new("selinux", &[&PORT_POLICY_ABSENT, &PORT_POLICY_PRESENT]).when(super::has_functions);

#[derive(Params)]
struct Policy {
    name: String,
    sel_type: Option<String>,
    protocol: Option<String>,
    port: Option<String>,
}

impl Policy {
    /// The protocol and the port or range, from a name such as `tcp/8080` or else from the arguments.
    fn address(&self) -> Result<(&str, &str)> {
        let is_valid = |(protocol, port): &(&str, &str)| {
            matches!(*protocol, "tcp" | "udp") && port.splitn(2, '-').all(|end| end.parse::<u16>().is_ok())
        };
        let (name, protocol, port) = (&self.name, shown(&self.protocol), shown(&self.port));
        match name.split_once('/').into_iter().chain([(protocol, port)]).find(is_valid) {
            Some(address) => Ok(address),
            None => bail!(
                Invocation,
                "Invalid name \"{name}\" format and protocol and port not provided or invalid: \"{protocol}\" \"{port}\"."
            ),
        }
    }

    fn find(&self, view: &View, sel_type: Option<&str>) -> Result<Option<Dict>> {
        let (protocol, port) = self.address()?;
        Ok(listing(view, "semanage", &["port", "--list"])?.lines().find_map(|line| {
            let (found, rest) = line.split_once(' ')?;
            let ports = rest.trim_start().strip_prefix(protocol)?.trim();
            let fits =
                sel_type.is_none_or(|wanted| wanted == found) && ports.split(", ").any(|item| item == port);
            fits.then(|| dict! { "sel_type" => found, "protocol" => protocol, "port" => ports })
        }))
    }

    fn current(&self, view: &View) -> Result<Option<Dict>> {
        self.find(view, self.sel_type.as_deref())
    }

    fn submit(&self, context: &Context, action: &str, sel_range: Option<&str>) -> Result<Value> {
        let (protocol, port) = self.address()?;
        let words = ["semanage", "port", action, "--proto", protocol]
            .into_iter()
            .map(String::from)
            .chain(tool::option("--type", self.sel_type.as_ref().filter(|_| action != "--delete")))
            .chain(tool::option("--range", sel_range))
            .chain([port.into()]);
        run_all(context, words.collect())
    }

    fn already(&self, finding: &str) -> Plan {
        let (name, [sel_type, protocol, port]) =
            (&self.name, [&self.sel_type, &self.protocol, &self.port].map(shown));
        Plan::satisfied(format!(
            "SELinux policy for \"{name}\" already {finding} with specified sel_type \"{sel_type}\", \
             protocol \"{protocol}\" and port \"{port}\"."
        ))
    }
}

/// Returns the policy that lists a port. Name it as `tcp/8080`, or give `protocol` and `port`.
///
///     salt '*' selinux.port_get_policy tcp/80
#[function]
fn port_get_policy(view: &View, #[group] policy: Policy) -> Result<Option<Dict>> {
    policy.current(view)
}

/// Gives a type to a port that has none. Answers as `cmd.run_all` does.
///
///     salt '*' selinux.port_add_policy tcp/8081 http_port_t
#[function]
fn port_add_policy(context: &Context, #[group] policy: Policy, sel_range: Option<&str>) -> Result<Value> {
    if policy.sel_type.is_none() {
        bail!(Invocation, "SELinux Type is required to add a policy");
    }
    policy.submit(context, "--add", sel_range)
}

/// Changes the type of a port. Answers as `cmd.run_all` does.
///
///     salt '*' selinux.port_modify_policy tcp/8080 http_port_t
#[function]
fn port_modify_policy(context: &Context, #[group] policy: Policy, sel_range: Option<&str>) -> Result<Value> {
    policy.submit(context, "--modify", sel_range)
}

/// Removes the policy for a port. Answers as `cmd.run_all` does.
///
///     salt '*' selinux.port_delete_policy tcp/8081
#[function]
fn port_delete_policy(
    context: &Context,
    name: String,
    protocol: Option<String>,
    port: Option<String>,
) -> Result<Value> {
    Policy { name, sel_type: None, protocol, port }.submit(context, "--delete", None)
}

/// Makes sure that a port has a type. Name it as `tcp/8080`, or give `protocol` and `port`.
///
///     tcp/8081:
///       selinux.port_policy_present:
///         - sel_type: http_port_t
#[state]
fn port_policy_present(
    view: &View,
    name: String,
    sel_type: String,
    protocol: Option<String>,
    port: Option<String>,
    sel_range: Option<String>,
) -> Result<Plan> {
    let policy = Policy { name, sel_type: Some(sel_type), protocol, port };
    if policy.current(view)?.is_some() {
        return Ok(policy.already("present"));
    }
    Ok(Plan::change(Outcome::pending(""), move |context| {
        let old = policy.find(context, None)?;
        let report =
            policy.submit(context, if old.is_some() { "--modify" } else { "--add" }, sel_range.as_deref())?;
        Ok(conclude(
            &report,
            "Error adding new policy",
            dict! { "old" => old, "new" => policy.current(context)? },
        ))
    }))
}

/// Removes the policy for a port: with `sel_type`, only if it has that type.
///
///     tcp/8081: selinux.port_policy_absent
#[state]
fn port_policy_absent(view: &View, #[group] policy: Policy) -> Result<Plan> {
    let Some(old) = policy.current(view)? else { return Ok(policy.already("absent")) };
    Ok(Plan::change(Outcome::pending(""), move |context| {
        let report = policy.submit(context, "--delete", None)?;
        Ok(conclude(
            &report,
            "Error deleting policy",
            dict! { "old" => old, "new" => policy.current(context)? },
        ))
    }))
}
