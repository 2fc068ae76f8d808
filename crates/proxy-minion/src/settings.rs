//! A proxy's settings, with the folders that are its own.

use std::path::Path;
use std::sync::Arc;

use brine_config::Config;
use brine_host::{Access, Host, Writer, private, read_regular};
use brine_protocol::MinionId;
use brine_value::{Data, Result, bail};

/// In the files that all ids share, these are meant for the control proxy.
const NOT_INHERITED: [&str; 3] = ["proxy", "schedule", "beacons"];

pub fn load(directory: &Path, id: &str) -> Result<Config> {
    let mut config = Config::load_proxy(directory, &MinionId::new(id)?)?;
    if let Some(other) = config.text("metaproxy").filter(|name| !["proxy", "deltaproxy"].contains(&&**name)) {
        bail!(Config, "The metaproxy '{other}' is not supported: use 'proxy' or 'deltaproxy'");
    }
    // This is where a schedule and beacons are saved.
    if let Some(pattern) = config.text("default_include").filter(|_| is_per_id(&config, "default_include")) {
        let pattern = Path::new(&*pattern);
        let own = pattern.with_file_name(id).join(pattern.file_name().unwrap_or_default());
        config.set("default_include", own.display().to_string());
    }
    Ok(config)
}

/// For one of a control proxy's `ids`.
pub fn load_hosted(directory: &Path, id: &str) -> Result<Config> {
    let mut config = load(directory, id)?;
    config.check_security()?;
    // With no id, there is no folder of its own to read.
    let shared = Config::load_proxy(directory, "")?;
    for name in NOT_INHERITED {
        if shared.given(name).is_some_and(|given| config.given(name) == Some(given)) {
            config.set(name, Data::Map(Arc::default()));
        }
    }
    config.set("metaproxy", "proxy");
    Ok(config)
}

/// Salt's proxies share the one key in `pki_dir`, and go on doing so where it exists. Otherwise each id has a
/// folder there, which starts with the master's keys that the operator provided.
pub fn with_key_folder(mut config: Config) -> Result<Config> {
    let shared = config.path("pki_dir");
    let own = shared.join(&*config.id()?);
    if is_per_id(&config, "pki_dir") || (shared.join("minion.pem").exists() && !own.is_dir()) {
        return Ok(config);
    }
    private::create_directory(&own)?;
    let signing_key = format!("{}.pub", config.text("master_sign_key_name").unwrap_or_default());
    for name in ["minion_master.pub", &signing_key] {
        if shared.join(name).exists() && !own.join(name).exists() {
            let key = read_regular(shared.join(name))?;
            Writer::new(&Host::default()).replace_file(own.join(name), key, Access::mode(0o644))?;
        }
    }
    config.set("pki_dir", own.display().to_string());
    Ok(config)
}

fn is_per_id(config: &Config, setting: &str) -> bool {
    config.texts("append_minionid_config_dirs").iter().any(|name| &**name == setting)
}
