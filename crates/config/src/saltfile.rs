//! The `Saltfile`, which holds default command-line options for each command.

use std::env;
use std::path::{Path, PathBuf};

use brine_value::{Dict, Result, Value, bail};

use crate::files;

/// The options for `command`, such as `salt-call`, by the names that Salt gives them (`config_dir`).
/// The file is the one `named`, else `$SALT_SALTFILE`, else `./Saltfile`, else `~/.salt/Saltfile`.
pub fn load(command: &str, named: Option<&Path>) -> Result<Dict> {
    let named = named.map(Path::to_owned).or_else(|| files::variable("SALT_SALTFILE"));
    let usual = || {
        let in_home = env::home_dir().map(|home| home.join(".salt/Saltfile"));
        [Some(PathBuf::from("Saltfile")), in_home].into_iter().flatten().find(|file| file.is_file())
    };
    if let Some(missing) = named.as_ref().filter(|file| !file.is_file()) {
        bail!(Config, "'{}' file does not exist.", missing.display());
    }
    let Some(file) = named.or_else(usual) else { return Ok(Dict::new()) };
    match files::read_mapping(&file)?.get(command) {
        Some(Value::Dict(options)) => Ok(options),
        None | Some(Value::None) => Ok(Dict::new()),
        Some(_) => bail!(Config, "The '{command}' section of {} is not a mapping of options", file.display()),
    }
}
