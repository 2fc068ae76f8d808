//! The returns that a minion keeps for itself under `cache_jobs`, as `minion_jobs/JID`.

use std::fs;
use std::path::PathBuf;

use brine_host::{Access, private, read_regular};
use brine_protocol::frame::{self, Decoder, MAX_FRAME};
use brine_protocol::{Jid, JobOrder, JobReturn};
use brine_runtime::prelude::*;
use serde::{Deserialize, Serialize};

pub const FOLDER: &str = "minion_jobs";
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct PastJob {
    format: u32,
    order: JobOrder,
    result: JobReturn,
}

fn folder(view: &View) -> PathBuf {
    view.config().path("cachedir").join(FOLDER)
}

pub fn keep(context: &Context, order: &JobOrder, result: &JobReturn) -> Result<()> {
    let finder = context.finder();
    let bytes = frame::encode(&PastJob {
        format: FORMAT,
        order: order.hidden(&finder),
        result: result.hidden(&finder),
    })?;
    private::create_directory(&folder(context))?;
    context.writer().replace_file(folder(context).join(&*order.jid), bytes, Access::PRIVATE_FILE)
}

/// Returns what this minion returned for a past job. It keeps them if `cache_jobs` is set.
///
///     salt '*' saltutil.find_cached_job 20260101120000000000
#[function]
pub fn find_cached_job(view: &View, jid: &str) -> Result<Value> {
    let path = folder(view).join(&*Jid::new(jid)?);
    if !path.is_file() {
        return Ok(match view.config().flag("cache_jobs") {
            true => format!("Local jobs cache directory {} not found", path.display()).into(),
            false => "Local jobs cache directory not found; you may need to enable cache_jobs on this minion"
                .into(),
        });
    }
    let mut decoder = Decoder::new(MAX_FRAME);
    decoder.push(&read_regular(&path)?);
    let Ok(Some(PastJob { format: FORMAT, order, result })) = decoder.pop() else {
        bail!(Value, "{} is damaged, or was written by a newer Brine", path.display());
    };
    Ok(Value::from(dict! {
        "id" => &view.node().id,
        "jid" => jid,
        "fun" => &order.call.shown_function(),
        "fun_args" => &order.call.flat_arguments(),
        "user" => order.user,
        "return" => &result.value,
        "retcode" => result.retcode,
        "success" => result.retcode == 0,
    }))
}

/// Removes the returns that `cache_jobs` kept more than `hours` ago.
///
///     salt '*' saltutil.clear_job_cache hours=12
#[function]
pub fn clear_job_cache(context: &Context, #[default(24)] hours: f64) -> Result<bool> {
    for entry in fs::read_dir(folder(context)).into_iter().flatten().flatten() {
        let age = entry
            .metadata()
            .and_then(|metadata| metadata.modified())
            .ok()
            .and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age.as_secs_f64() > hours * 3600.0) {
            context.writer().remove(entry.path())?;
        }
    }
    Ok(true)
}
