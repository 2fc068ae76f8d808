//! A publisher that breaks the rules.

use brine_protocol::link::{Admission, Hello};
use brine_protocol::publication::Publication;
use brine_protocol::{Call, MinionId, Reply, Request, TargetSpec};

use super::{Fleet, Rogue};

pub fn call(function: &str, argument: &str) -> Call {
    Call { function: function.into(), positional: vec![argument.into()], named: Vec::new() }
}

fn job(call: Call) -> Request {
    let target = TargetSpec { kind: "glob".into(), expression: "a".into(), delimiter: ":".into() };
    Request::Publish(Publication::Job { target, call, seconds: 600 })
}

fn collect(ticket: u64) -> Request {
    Request::Publish(Publication::Collect { ticket, received: 0 })
}

pub fn every_request() -> [Request; 4] {
    let runner = Publication::Runner { call: call("test.arg", ""), seconds: 1 };
    [
        job(call("test.echo", "")),
        Request::Publish(runner),
        collect(0),
        Request::Publish(Publication::Close { ticket: 0 }),
    ]
}

#[tokio::test]
async fn without_rules_nothing_is_published() {
    let fleet = Fleet::of(&[("a", "")]);
    let mut rogue = Rogue::sign_in(&fleet, Admission::Accepted).await;
    for request in every_request().into_iter().take(2) {
        assert!(matches!(rogue.ask(request).await, Reply::NotPermitted { .. }));
    }
}

#[tokio::test]
async fn a_publication_runs_once_and_only_its_publisher_reads_it() {
    let mut fleet = Fleet::new("auto_accept: True\npeer: {'.*': [cmd.run]}");
    fleet.add(&[("a", "")]);
    let request = job(call("cmd.run", &format!("echo ran >>{}", fleet.path("runs").display())));
    let mut publisher = Rogue::sign_in(&fleet, Admission::Accepted).await;
    publisher.ask(request.clone()).await;
    let Reply::Ticket { ticket } = publisher.ask(request.clone()).await else { panic!("no ticket") };

    let hello = Hello::new(MinionId::new("other").unwrap());
    let mut other = Rogue::sign_in_as(&fleet, &hello, Admission::Accepted).await;
    other.ask(Request::Publish(Publication::Close { ticket })).await;
    for _ in 0..2 {
        while matches!(publisher.ask(collect(ticket)).await, Reply::Returns { returns, .. } if returns.is_empty())
        {
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
        assert!(
            matches!(publisher.ask(collect(ticket)).await, Reply::Returns { returns, .. } if returns.len() == 1)
        );
        assert!(matches!(other.ask(collect(ticket)).await, Reply::Failed { .. }));
    }
    assert_eq!(fleet.read("runs"), "ran\n");

    for _ in 0..30 {
        publisher.ask(request.clone()).await;
    }
    assert!(matches!(publisher.ask(request.clone()).await, Reply::Failed { .. }), "tickets are capped");
    assert!(matches!(other.ask(request).await, Reply::Ticket { .. }));
}
