//! `startup_states`.

use brine_config::Config;
use brine_protocol::Call;
use brine_value::Data;

/// The state run that the settings ask for when the minion starts.
pub(crate) fn call(config: &Config) -> Option<Call> {
    let kind = config.text("startup_states").filter(|kind| !kind.is_empty())?;
    let (function, setting) = match &*kind {
        "sls" => ("state.sls", Some("sls_list")),
        "top" => ("state.top", Some("top_file")),
        "highstate" => ("state.highstate", None),
        other => {
            log::warn!(
                "startup_states is '{other}', and not 'highstate', 'sls' or 'top'; running the highstate"
            );
            ("state.highstate", None)
        }
    };
    let argument =
        setting.map(|setting| config.get(setting).filter(Data::is_true).ok_or(setting)).transpose();
    let argument =
        argument.inspect_err(|setting| log::error!("startup_states is '{kind}', but {setting} is empty"));
    Some(Call {
        function: function.into(),
        positional: argument.ok()?.into_iter().collect(),
        named: Vec::new(),
    })
}
