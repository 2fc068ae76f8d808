//! What becomes of a job when the syndic or either master dies.

use brine_protocol::client::Progress::{Lost, Queued, Returned, Running};
use rustix::process::Signal;

use super::{SYNDIC, held, over};
use crate::fleet::operator::{await_progress, targets};
use crate::fleet::rig::{Fleet, MASTER, signal, until};

#[test]
fn no_outage_loses_a_return_or_runs_a_job_twice() {
    let (mut top, mut site) = (over("[east]"), Fleet::of(&[("a", ""), ("b", "")]));
    site.join(&top, "east");
    a_swallowed_job_is_sent_again(&top, &mut site);

    let jid = top.start_job(&format!("'*' {}", held(&site).replace("'while", "'echo held >>$LEDGER; while")));
    await_progress(&top, &jid, &[Running, Running]);
    let running_since = brine_master::now();
    top.stop(MASTER, Signal::KILL);
    site.stop("b", Signal::KILL);
    site.write("go", "");
    site.start("b");
    await_progress(&site, &jid, &[Returned, Lost]);
    site.salt("-t 60 a event.send app/meanwhile");

    // The job is over and past its time, but the higher master has not heard of it.
    site.stop(SYNDIC, Signal::KILL);
    site.stop(MASTER, Signal::KILL);
    until("the job is old", || brine_master::now() > running_since + 1);
    site.configure_master("auto_accept: True\nkeep_jobs_seconds: 1");
    site.start_master();
    top.start_master();
    site.start_syndic();
    await_progress(&top, &jid, &[Returned, Lost]);
    assert_eq!(targets(&top, &jid)["a"].1.as_ref().unwrap().value, "over".into());
    assert_eq!(site.read("a.ledger"), "swallowed\nheld\n");
    top.events("app/meanwhile", 1);

    // The next session forwards the same events again.
    site.stop(SYNDIC, Signal::KILL);
    site.start_syndic();
    top.await_minions("a b", "");
    top.salt("-t 60 a event.send app/last");
    top.events("app/last", 1);
    assert_eq!(top.tags().iter().filter(|tag| tag.ends_with("app/meanwhile")).count(), 2);
}

fn a_swallowed_job_is_sent_again(top: &Fleet, site: &mut Fleet) {
    signal(site.process_id(SYNDIC), Signal::STOP);
    let jid = top.start_job("--queue-for 1h a cmd.run 'echo swallowed >>$LEDGER'");
    site.stop(SYNDIC, Signal::KILL);
    await_progress(top, &jid, &[Queued]);
    assert!(targets(site, &jid).is_empty());
    site.start_syndic();
    await_progress(top, &jid, &[Returned]);
}
