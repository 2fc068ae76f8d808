//! The `rawfile_json` returner.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

use brine_runtime::prelude::*;

use crate::encoding::as_json;
use crate::options;

pub static MODULE: Module = Module::new("rawfile_json", &[&EVENT_RETURN, &RETURNER]);

const USUAL_FILE: &str = "/var/log/salt/events";

/// Adds a job's return as a line of JSON to the file that `rawfile_json.filename` names.
///
///     salt '*' test.ping --return rawfile_json
#[function]
fn returner(context: &Context, ret: Dict) -> Result<()> {
    append(context, &ret, &[ret.clone().into()])
}

/// Adds each of the master's events as a line of JSON, with its `tag` and `data`.
///
///     event_return: rawfile_json
#[function]
fn event_return(context: &Context, events: Vec<Value>) -> Result<()> {
    append(context, &Dict::new(), &events)
}

fn append(view: &View, job: &Dict, records: &[Value]) -> Result<()> {
    let options = options::read(view, MODULE.name, &["filename"], job)?;
    let path = options.get("filename").map_or_else(|| USUAL_FILE.into(), |path| path.to_str());
    let lines = records.iter().map(|record| Ok(as_json(record)? + "\n")).collect::<Result<String>>()?;
    let write = || {
        // Returns hold secrets. The file is opened afresh each time, so that it can be rotated.
        let mut file = File::options().append(true).create(true).mode(0o600).open(&*path)?;
        file.lock()?;
        let size = file.metadata()?.len();
        // Half a line would spoil the next one too.
        file.write_all(lines.as_bytes()).inspect_err(|_| drop(file.set_len(size)))
    };
    write().map_err(|cause| Error::io(format_args!("write to {path}"), cause))
}
