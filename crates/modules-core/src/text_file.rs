//! Reading a file that must be text.

use std::path::Path;

use brine_runtime::prelude::*;

pub(crate) fn read_text(path: impl AsRef<Path>) -> Result<String> {
    let path = path.as_ref();
    let (file, _) = brine_host::open_regular(path)?;
    let text = std::io::read_to_string(file)
        .map_err(|cause| Error::io(format_args!("read {}", path.display()), cause))?;
    Ok(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))
}
