//! A minion's events speak only for itself.

use brine_protocol::Event;

use super::*;

#[tokio::test]
async fn no_event_is_forged_or_stored_twice() {
    let fleet = Fleet::of(&[("b", "")]);
    fleet.events("salt/minion/b/start", 1);
    let mut rogue = Rogue::sign_in(&fleet, Admission::Accepted).await;
    fleet.events("salt/auth", 2);
    let forged = [
        "salt/auth",
        "salt/key",
        "salt/job/1/ret/b",
        "salt/job/1/prog/rogue/ret/b",
        "salt/job/1/prog/rogue/new",
        "salt/run/1/ret",
        "salt/beacon/b/load/",
        "salt/minion/b/start",
    ];
    let claim =
        |tag: &str| Event { number: Some(fastrand::i64(..)), ..Event::new(tag, Data::map([("id", "b")])) };
    let events: Vec<_> = forged.into_iter().chain(["own"]).map(claim).collect();
    let before = fleet.tags();
    for _ in 0..2 {
        assert!(matches!(rogue.ask(Request::Events { events: events.clone() }).await, Reply::Done {}));
    }
    let is_new = |tag: &String| !tag.starts_with("end/") && !tag.starts_with("salt/run/2");
    assert_eq!(fleet.tags().split_off(before.len()).into_iter().filter(is_new).collect::<Vec<_>>(), ["own"]);
    assert_eq!(fleet.events("own", 1)[0].1.get("id").unwrap(), "rogue");

    let refused = fleet.run("exec b event.send salt/key");
    assert!(
        refused.code != 0 && refused.out.contains("The tag 'salt/key' is the master's own"),
        "{refused:?}"
    );
}
