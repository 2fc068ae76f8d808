//! Rebooting, powering off and wiping.

use brine_netconf::Element;
use brine_runtime::prelude::*;

use super::{answer, on_device, succeeded};
use crate::client::{Client, Excused};
use crate::fault::{Attempt, Fault};
use crate::options::Options;

const ZEROIZE_COMMAND: &str = "request system zeroize";
/// The least number of the form `yymmddhhmm`. YAML reads `23:00` as 1380.
const LEAST_DATE: i64 = 1_000_000_000;

pub struct Halt {
    pub reboots: bool,
    /// `in` and a number of minutes, or `at` and a time.
    pub when: (&'static str, String),
    pub all_engines: bool,
    pub vmhost: bool,
}

impl Halt {
    pub fn reboot_now() -> Self {
        Self { reboots: true, when: ("in", "0".into()), all_engines: true, vmhost: false }
    }

    pub fn read(options: &Options) -> Result<Self> {
        let reboots = match (options.switch("reboot")?, options.switch("shutdown")?) {
            (None, None) => bail!(Execution, "Provide either one of the arguments: shutdown or reboot."),
            (Some(true), _) => true,
            (_, Some(true)) => false,
            _ => bail!(Execution, "Nothing to be done."),
        };
        let when = match (options.take::<u32>("in_min")?, options.take::<Value>("at")?) {
            (Some(_), Some(_)) => bail!(Execution, "Provide only one of the arguments: in_min or at."),
            (Some(minutes), None) => ("in", minutes.to_string()),
            (None, Some(Value::Int(number))) if number < LEAST_DATE => bail!(
                Execution,
                "'at' arrived as the number {number}. Put the time in quotes: '23:00', or in a shell at=\"'23:00'\""
            ),
            (None, Some(time)) => ("at", time.to_string()),
            (None, None) => Self::reboot_now().when,
        };
        options.refuse_rest("shutdown")?;
        Ok(Self { reboots, when, ..Self::reboot_now() })
    }

    pub fn send(self, client: &mut Client) -> Attempt<()> {
        let facts = client.facts()?.with_engines_known()?;
        let mut request = Element::new(match (self.reboots, facts.is_evolved) {
            (true, true) => "request-system-reboot",
            (true, false) if self.vmhost => "request-vmhost-reboot",
            (true, false) => "request-reboot",
            (false, true) => "request-shutdown-power-off",
            (false, false) => "request-power-off",
        });
        request = match (self.all_engines, facts.has_several_engines()) {
            (false, _) => request,
            (true, true) if self.vmhost => request.leaf("routing-engine", "both"),
            (true, true) if !facts.is_virtual_chassis() => request.flag("both-routing-engines"),
            (true, _) => request.flag_if(facts.is_mixed_chassis(), "all-members"),
        };
        if !self.vmhost {
            request = request.leaf(self.when.0, self.when.1);
        }
        client.call_excusing(request, &Excused::All).map(drop)
    }
}

/// Reboots the device with `reboot=True`, or powers it off with `shutdown=True`: now, `in_min` minutes from
/// now, or `at` a time.
///
///     salt 'device' junos.shutdown reboot=True in_min=10
#[function]
pub fn shutdown(context: &Context, kwargs: Keywords) -> Result<Dict> {
    answer("shutdown", &kwargs, |options| {
        let halt = Halt::read(options)?;
        on_device(context, options, |client| {
            halt.send(client).map_err(|fault| fault.after("Could not poweroff/reboot because"))
        })?;
        Ok(succeeded("Successfully powered off/rebooted."))
    })
}

/// Erases the device's configuration and logs, and reboots it with factory settings.
///
///     salt 'device' junos.zeroize
#[function]
pub fn zeroize(context: &Context) -> Result<Dict> {
    answer("zeroize", &Keywords::default(), |options| {
        on_device(context, options, |client| {
            // PyEZ first asks for the command's RPC, and devices' audit logs show both.
            match client.call(Element::new("command").text(format!("{ZEROIZE_COMMAND}| display xml rpc"))) {
                Ok(_) | Err(Fault::Refused(_)) => {
                    client.call(Element::new("command").attribute("format", "text").text(ZEROIZE_COMMAND))
                }
                failure => failure,
            }
            .map_err(|fault| fault.after("Could not zeroize due to :"))
        })?;
        Ok(succeeded("Completed zeroize and rebooted"))
    })
}
