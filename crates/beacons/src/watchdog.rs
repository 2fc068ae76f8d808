//! Gives a beacon a thread, and deals with a check that does not come back.

use std::thread;
use std::time::Duration;

use brine_host::Cancel;
use brine_runtime::JOB_STACK_BYTES;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::time::timeout;

use crate::watcher::{self, Activity, Assignment};

const SLOW: Duration = Duration::from_secs(10);
const HUNG: Duration = Duration::from_secs(300);

/// Returns when the beacon has ended, with its assignment if that was for `run_once`.
///
/// A hung beacon is started again only once its thread has ended, so threads that are stuck in the kernel,
/// as on a dead network mount, do not pile up.
pub async fn supervise(assignment: Assignment) -> Option<Assignment> {
    let name = &assignment.name;
    loop {
        let ((reporter, mut activity), cancel) = (watch::channel(Activity::Waiting), Cancel::default());
        let (theirs, their_cancel) = (assignment.clone(), cancel.clone());
        let builder = thread::Builder::new().name("beacon".into()).stack_size(JOB_STACK_BYTES);
        let runtime = Handle::current();
        let work = move || {
            let _entered = runtime.enter();
            watcher::run(&theirs, their_cancel, &reporter);
        };
        if let Err(cause) = builder.spawn(work) {
            log::error!("Unable to start {name} beacon, {cause}");
            return None;
        }
        while activity.changed().await.is_ok() {
            while *activity.borrow_and_update() == Activity::Checking {
                if !outlast_check(name, &mut activity, &cancel).await {
                    break;
                }
            }
        }
        let last = *activity.borrow();
        match last {
            Activity::Spent => return Some(assignment),
            Activity::Checking => log::error!("Beacon {name} crashed; see the minion's standard error"),
            Activity::Waiting if cancel.check().is_err() => continue,
            Activity::Waiting => {}
        }
        return None;
    }
}

/// Whether the thread is still there.
async fn outlast_check(name: &str, activity: &mut watch::Receiver<Activity>, cancel: &Cancel) -> bool {
    if let Ok(change) = timeout(SLOW, activity.changed()).await {
        return change.is_ok();
    }
    log::warn!("Beacon {name} has not answered for {} seconds", SLOW.as_secs());
    if let Ok(change) = timeout(HUNG - SLOW, activity.changed()).await {
        return change.is_ok();
    }
    log::error!("Beacon {name} has not answered for {} seconds, so it is started again", HUNG.as_secs());
    cancel.cancel();
    activity.changed().await.is_ok()
}
