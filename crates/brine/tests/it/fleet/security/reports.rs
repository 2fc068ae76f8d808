//! The ids of the jobs that a minion reports as its own.

use brine_protocol::link::Admission;
use brine_protocol::{Handling, Jid, JobReturn, MinionId, Reply, Request};
use brine_value::Value;

use super::{Fleet, Rogue, parse, publishing};

#[tokio::test]
async fn a_report_keeps_only_an_id_with_its_senders_mark_and_is_then_stored_once() {
    let fleet = Fleet::of(&[]);
    let mut rogue = Rogue::sign_in(&fleet, Admission::Accepted).await;
    let jid = |time: &str| Jid::new(time).unwrap();
    let marked = |time, id| jid(time).marked(&MinionId::new(id).unwrap());
    let (past, future) = ("20200101000000000000", "29990101000000000000");
    let own = marked(past, "rogue");
    for jid in [own.clone(), own.clone(), marked(past, "a"), jid(past), marked(future, "rogue")] {
        let report = Request::Report {
            jid: Some(jid),
            call: publishing::call("test.echo", ""),
            user: "root".into(),
            handling: Handling::default(),
            result: JobReturn::failure(""),
        };
        assert!(matches!(rogue.ask(report).await, Reply::Done {}));
    }
    let stored = parse(&fleet.out("run --out=json jobs.list_jobs search_function=test.echo"));
    let stored: Vec<_> = stored.as_dict().unwrap().keys().iter().map(Value::to_str).collect();
    assert_eq!((stored.len(), &stored[0]), (4, &own.to_str()));
    assert!(stored[1..].iter().all(|jid| jid.len() == past.len() && **jid != *past), "{stored:?}");
}
