//! `deltaproxy`: the control proxy, which has no device, and names the other minions of its process.

use std::any::Any;
use std::collections::BTreeSet;
use std::sync::Arc;

use brine_host::Cancel;
use brine_proxy::{Device, ProxyType, Settings};
use brine_value::{Data, Result, Str, bail};

pub const DELTAPROXY: ProxyType = ProxyType { name: "deltaproxy", open };

struct Control {
    ids: BTreeSet<Str>,
}

fn open(settings: &Settings) -> Result<Arc<dyn Device>> {
    if settings.config.text("metaproxy").as_deref() != Some(DELTAPROXY.name) {
        bail!(
            Config,
            "The proxytype 'deltaproxy' needs 'metaproxy: deltaproxy', and a salt-proxy of its own"
        );
    }
    let ids = match settings.proxy.get("ids") {
        None | Some(Data::None) => BTreeSet::new(),
        Some(Data::List(ids)) if ids.iter().all(|id| matches!(id, Data::Str(_) | Data::Int(_))) => {
            ids.iter().map(|id| id.to_string().into()).collect()
        }
        Some(_) => bail!(Config, "The 'ids' of a deltaproxy must be a list of minion ids"),
    };
    Ok(Arc::new(Control { ids }))
}

/// `None` for any other device.
pub(crate) fn ids(device: &dyn Device) -> Option<&BTreeSet<Str>> {
    (device as &dyn Any).downcast_ref::<Control>().map(|control| &control.ids)
}

impl Device for Control {
    fn connect(&self, _: &Cancel) -> Result<()> {
        Ok(())
    }

    fn grains(&self) -> Data {
        Data::Map(Arc::default())
    }

    fn refresh_grains(&self, _: &Cancel) -> Result<()> {
        Ok(())
    }

    fn ping(&self, _: &Cancel) -> bool {
        true
    }

    fn keep_alive(&self, _: &Cancel) -> Result<()> {
        Ok(())
    }

    fn shutdown(&self) {}
}
