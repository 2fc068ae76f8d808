//! What every [`Store`] must do. Each check gets an empty store, and knows it only by the trait.

use std::sync::Arc;

use brine_master::Store;
use brine_master::store::TargetStatus::{
    self, Delivered, Held, Lost, Queued, Returned, Running, Sent, Undelivered,
};
use brine_master::store::{
    Bookmarks, Cursor, Fired, Happening, Inventory, MinionRecord, Placement, Receipt, StoredEvent, Tally, Via,
};
use brine_protocol::login::Session;
use brine_protocol::{
    Call, Event, Jid, JobOrder, JobOrigin, JobRecord, JobReturn, MinionId, PublicKey, TargetSpec,
};
use brine_value::Data;
use tokio::task::JoinSet;

/// Makes a test of each check. `$open` gives a store, with whatever must outlive it.
macro_rules! suite {
    ($open:expr) => {
        $crate::conformance::suite!(
            $open;
            a_job_is_stored_whole_and_once,
            only_a_target_that_was_sent_the_job_can_return,
            only_jobs_that_certainly_never_started_are_sent_again,
            a_withdrawn_key_ends_every_open_job,
            queued_jobs_are_claimed_once_and_in_time,
            held_targets_are_released_or_withdrawn,
            a_target_is_added_only_if_it_never_ran,
            pruning_spares_new_and_open_jobs,
            minions_are_replaced_and_forgotten,
            sessions_are_kept_until_removed_or_expired,
            the_history_is_read_backwards_and_tallied,
            highstates_outlast_jobs_but_not_minions,
            a_lease_has_one_holder_and_fences_the_last,
            events_follow_changes_in_order,
            fired_events_are_kept_once_and_bounded,
            returns_at_once_are_all_kept
        );
    };
    ($open:expr; $($check:ident),*) => {$(
        #[tokio::test]
        async fn $check() {
            let (store, _resources) = $open;
            $crate::conformance::$check(store).await;
        }
    )*};
}
pub(crate) use suite;

pub fn jid(number: i64) -> Jid {
    Jid::new(&number.to_string()).unwrap()
}

pub fn id(name: &str) -> MinionId {
    MinionId::new(name).unwrap()
}

pub fn job(number: i64) -> JobRecord {
    let call = Call {
        function: "test.arg".into(),
        positional: vec![1.into()],
        named: vec![("x".into(), Data::None)],
    };
    let target = TargetSpec { kind: "glob".into(), expression: "*".into(), delimiter: ":".into() };
    let order = JobOrder::new(jid(number), call, "root".into());
    JobRecord {
        order,
        target,
        created: number,
        batch: None,
        origin: JobOrigin::Published,
        lineage: None,
        owner: None,
    }
}

fn result(text: &str) -> JobReturn {
    JobReturn {
        value: Data::map([(1, text)]),
        retcode: 2,
        outputter: Some("highstate".into()),
        ..JobReturn::default()
    }
}

pub const VIA: Via = Via { connection: 1, spool: Some(7) };
const EXPIRES: i64 = 100;

fn placed(status: TargetStatus) -> Placement {
    Placement { status, expires: EXPIRES, via: matches!(status, Sent | Delivered | Running).then_some(VIA) }
}

pub async fn create(store: &dyn Store, number: i64, targets: &[(&str, TargetStatus)]) {
    let targets = targets.iter().map(|&(name, status)| (id(name), placed(status))).collect();
    assert!(store.create_job(job(number), targets).await.unwrap());
}

pub async fn statuses(store: &dyn Store, number: i64) -> Vec<TargetStatus> {
    store.targets(jid(number), None, 1000).await.unwrap().iter().map(|target| target.status).collect()
}

pub async fn a_job_is_stored_whole_and_once(store: Arc<dyn Store>) {
    create(&*store, 2, &[("b", Sent), ("a'; --", Undelivered)]).await;
    create(&*store, 1, &[]).await;
    assert!(!store.create_job(job(2), vec![(id("c"), placed(Sent))]).await.unwrap());
    assert!(store.create_job(job(3), vec![(id("twice"), placed(Sent)); 2]).await.is_err());

    assert_eq!(store.jobs(None, 10).await.unwrap(), [job(1), job(2)]);
    assert_eq!(store.jobs(None, 1).await.unwrap(), [job(1)]);
    assert_eq!(store.jobs(Some(jid(1)), 10).await.unwrap(), [job(2)]);
    assert_eq!(statuses(&*store, 2).await, [Undelivered, Sent]);
    assert_eq!(store.targets(jid(2), Some(id("a'; --")), 10).await.unwrap()[0].id, id("b"));
}

pub async fn only_a_target_that_was_sent_the_job_can_return(store: Arc<dyn Store>) {
    create(&*store, 1, &[("a", Sent), ("b", Undelivered)]).await;
    store.confirm(jid(1), id("a"), Running).await.unwrap();
    assert_eq!(statuses(&*store, 1).await, [Running, Undelivered]);

    let send = |number, name, text| store.record_return(jid(number), id(name), result(text));
    assert_eq!(send(1, "a", "first").await.unwrap(), Receipt::Stored);
    assert_eq!(send(1, "a", "second").await.unwrap(), Receipt::Duplicate);
    for (number, name) in [(1, "b"), (1, "stranger"), (9, "a")] {
        assert_eq!(send(number, name, "forged").await.unwrap(), Receipt::Unexpected);
    }
    store.confirm(jid(1), id("a"), Running).await.unwrap();
    assert_eq!(statuses(&*store, 1).await, [Returned, Undelivered]);
    assert_eq!(store.targets(jid(1), None, 1).await.unwrap()[0].result, Some(result("first")));
    assert_eq!(
        store.named_targets(jid(1), vec![id("stranger"), id("b")]).await.unwrap()[0].status,
        Undelivered
    );
}

pub async fn only_jobs_that_certainly_never_started_are_sent_again(store: Arc<dyn Store>) {
    let same = Inventory { spool: VIA.spool, ..Inventory::default() };
    let cases = [
        (Sent, same.clone(), Queued),
        (Delivered, same.clone(), Queued),
        (Running, same.clone(), Lost),
        (Sent, Inventory { now: EXPIRES, ..same.clone() }, Undelivered),
        (Sent, Inventory { lost: [jid(4)].into(), ..same.clone() }, Lost),
        (Sent, Inventory { kept: [jid(5)].into(), ..same.clone() }, Delivered),
        (Sent, Inventory { spool: Some(8), ..same.clone() }, Lost),
        (Sent, Inventory::default(), Lost),
    ];
    for (number, (before, inventory, after)) in (0..).zip(cases) {
        let name = format!("a{number}");
        create(&*store, number, &[(&name, before), ("b", Sent)]).await;
        assert_eq!(store.reconcile(id(&name), inventory).await.unwrap(), [(jid(number), after)]);
        assert_eq!(statuses(&*store, number).await, [after, Sent]);
    }
    assert_eq!(store.record_return(jid(2), id("a2"), result("late")).await.unwrap(), Receipt::Stored);
}

pub async fn a_withdrawn_key_ends_every_open_job(store: Arc<dyn Store>) {
    for (number, status) in [(1, Held), (2, Queued), (3, Sent)] {
        create(&*store, number, &[("a", status)]).await;
    }
    let ended = store.reconcile(id("a"), Inventory { is_final: true, ..Inventory::default() }).await.unwrap();
    assert_eq!(ended, [(jid(1), Undelivered), (jid(2), Undelivered), (jid(3), Lost)]);
}

pub async fn queued_jobs_are_claimed_once_and_in_time(store: Arc<dyn Store>) {
    for number in [2, 1, 3] {
        create(&*store, number, &[("a", Queued)]).await;
    }
    let claim = |now, limit| store.claim_queued(id("a"), VIA, now, limit);
    assert_eq!(claim(0, 2).await.unwrap(), [job(1).order, job(2).order]);
    assert_eq!(claim(EXPIRES, 9).await.unwrap(), []);
    assert!(!store.recall(jid(1), id("a"), Via { connection: 2, ..VIA }, Queued).await.unwrap());
    assert!(store.recall(jid(2), id("a"), VIA, Undelivered).await.unwrap());
    assert_eq!(store.expire(EXPIRES - 1).await.unwrap(), []);
    assert_eq!(store.expire(EXPIRES).await.unwrap(), [(jid(3), id("a"))]);
    assert_eq!(claim(0, 9).await.unwrap(), []);
}

pub async fn held_targets_are_released_or_withdrawn(store: Arc<dyn Store>) {
    create(&*store, 1, &[("a", Held), ("b", Held), ("c", Running)]).await;
    let release = |name| store.release(jid(1), vec![(id(name), placed(Sent)), (id("c"), placed(Sent))]);
    assert_eq!(release("a").await.unwrap(), [id("a")]);
    assert_eq!(store.withdraw(jid(1)).await.unwrap(), [id("b")]);
    assert_eq!(release("b").await.unwrap(), []);
    store.reconcile(id("a"), Inventory { spool: VIA.spool, ..Inventory::default() }).await.unwrap();
    assert_eq!(statuses(&*store, 1).await, [Undelivered, Undelivered, Running]);
}

pub async fn a_target_is_added_only_if_it_never_ran(store: Arc<dyn Store>) {
    create(&*store, 1, &[("a", Running), ("b", Lost), ("c", Undelivered)]).await;
    let again = ["a", "b", "c", "d"].map(|name| (id(name), placed(Sent)));
    let mut added = store.add_targets(jid(1), again.into()).await.unwrap();
    added.sort();
    assert_eq!(added, [id("c"), id("d")]);
    assert_eq!(statuses(&*store, 1).await, [Running, Lost, Sent, Sent]);
}

pub async fn pruning_spares_new_and_open_jobs(store: Arc<dyn Store>) {
    for (number, status) in [(1, Undelivered), (2, Running), (3, Undelivered)] {
        create(&*store, number, &[("a", status)]).await;
    }
    store.prune(3).await.unwrap();
    assert_eq!(store.jobs(None, 10).await.unwrap(), [job(2), job(3)]);
    assert_eq!(store.open_jobs().await.unwrap(), [job(2)]);
    assert_eq!([store.job(jid(1)).await.unwrap(), store.job(jid(2)).await.unwrap()], [None, Some(job(2))]);
    assert_eq!(statuses(&*store, 1).await, []);
    assert_eq!(events_after(&*store, Cursor::default()).await.len(), 2);
}

pub async fn minions_are_replaced_and_forgotten(store: Arc<dyn Store>) {
    let minion = |name, role: &str| MinionRecord {
        mine: Data::map([("role", role)]),
        id: id(name),
        key: PublicKey::from_der(role.as_bytes()),
        grains: Data::map([("role", role)]),
        pillar: Data::None,
    };
    for record in [minion("a", "old"), minion("b", "db"), minion("a", "web")] {
        store.save_minion(record).await.unwrap();
    }
    assert_eq!(store.minions().await.unwrap(), [minion("a", "web"), minion("b", "db")]);
    store.save_sightings(vec![(id("a"), 1), (id("b"), 1), (id("b"), 2)]).await.unwrap();
    store.forget_minion(id("a")).await.unwrap();
    assert_eq!(store.sightings().await.unwrap(), [(id("b"), 2)]);
    assert_eq!(store.minions().await.unwrap(), [minion("b", "db")]);
}

pub async fn sessions_are_kept_until_removed_or_expired(store: Arc<dyn Store>) {
    for (hash, start, expire) in [(1, 0, 10), (2, 0, 100), (3, 50, 100)] {
        let (eauth, user) = ("file".into(), format!("user{hash}").into());
        let session =
            Session { token: None, eauth, user, groups: Vec::new(), start, expire, permissions: Data::None };
        store.save_session([hash; 32], session).await.unwrap();
    }
    let page = async |after, limit| {
        let sessions = store.sessions(after, limit).await.unwrap();
        Vec::from_iter(sessions.iter().map(|(hash, session)| format!("{} {}", hash[0], session.user)))
    };
    assert_eq!(page(None, 9).await, ["2 user2", "3 user3"]);
    assert_eq!([page(None, 1).await, page(Some([2; 32]), 9).await], [["2 user2"], ["3 user3"]]);
    store.remove_session([3; 32]).await.unwrap();
    let user = async |hash| store.session([hash; 32]).await.unwrap().map(|session| session.user);
    assert_eq!([user(1).await, user(2).await, user(3).await], [None, Some("user2".into()), None]);
}

pub async fn the_history_is_read_backwards_and_tallied(store: Arc<dyn Store>) {
    for number in 1..=3 {
        create(&*store, number, &[("a", Sent), ("b", Sent), ("c", Running), ("d", Undelivered)]).await;
    }
    assert_eq!(store.recent_jobs(None, 2).await.unwrap(), [job(3), job(2)]);
    assert_eq!(store.recent_jobs(Some(jid(2)), 2).await.unwrap(), [job(1)]);
    store.record_return(jid(2), id("a"), result("bad")).await.unwrap();
    store.record_return(jid(2), id("b"), JobReturn { retcode: 0, ..result("good") }).await.unwrap();
    assert_eq!(store.tally(jid(2)).await.unwrap(), Tally { targets: 4, open: 1, returned: 2, failed: 1 });
    assert_eq!(store.tally(jid(9)).await.unwrap(), Tally::default());
}

pub async fn highstates_outlast_jobs_but_not_minions(store: Arc<dyn Store>) {
    for (name, is_dry, summary) in [("b", false, 1), ("a", false, 2), ("a", true, 3), ("a", false, 4)] {
        store.save_highstate(id(name), is_dry, Data::Int(summary)).await.unwrap();
    }
    store.prune(1_000_000).await.unwrap();
    assert_eq!(store.highstates(false).await.unwrap(), [(id("a"), Data::Int(4)), (id("b"), Data::Int(1))]);
    assert_eq!(store.highstates(true).await.unwrap(), [(id("a"), Data::Int(3))]);
    store.forget_minion(id("a")).await.unwrap();
    assert_eq!(store.highstates(false).await.unwrap(), [(id("b"), Data::Int(1))]);
    assert_eq!(store.highstates(true).await.unwrap(), []);
}

pub async fn a_lease_has_one_holder_and_fences_the_last(store: Arc<dyn Store>) {
    let acquire = |holder: &str, term| store.acquire_lease("work".into(), holder.into(), term);
    let first = acquire("one", 0..10).await.unwrap().unwrap();
    assert_eq!(acquire("one", 5..15).await.unwrap().as_ref(), Some(&first));
    assert_eq!(acquire("two", 14..24).await.unwrap(), None);
    let at = |cursor| Bookmarks::from([("reader".into(), Cursor(cursor))]);
    assert_eq!(store.bookmarks(first.clone()).await.unwrap(), Bookmarks::new());
    assert!(store.save_bookmarks(first.clone(), at(4)).await.unwrap());

    let second = acquire("two", 15..25).await.unwrap().unwrap();
    assert!(second.fence > first.fence);
    assert!(!store.save_bookmarks(first, at(9)).await.unwrap());
    assert_eq!(store.bookmarks(second).await.unwrap(), at(4));
}

pub async fn events_after(store: &dyn Store, cursor: Cursor) -> Vec<StoredEvent> {
    store.events(cursor, Arc::new(|_| true)).await.unwrap().events
}

pub async fn events_follow_changes_in_order(store: Arc<dyn Store>) {
    create(&*store, 1, &[("a", Sent), ("b", Sent)]).await;
    store.record_return(jid(1), id("a"), result("done")).await.unwrap();
    store.reconcile(id("b"), Inventory::default()).await.unwrap();
    let (events, job) = (events_after(&*store, Cursor::default()).await, Arc::new(job(1)));
    let expected = [
        Happening::JobCreated { job: job.clone(), targets: vec![id("a"), id("b")] },
        Happening::Returned { job: job.clone(), id: id("a"), result: result("done") },
        Happening::Lost { job, id: id("b") },
    ];
    assert_eq!(events.iter().map(|event| event.happening.clone()).collect::<Vec<_>>(), expected);
    let returns = store.events(Cursor::default(), Arc::new(|tag| tag.ends_with("/ret/a"))).await.unwrap();
    assert_eq!((&*returns.events, returns.end), (&events[1..2], events[2].cursor));
    assert_eq!(store.last_event_before(events[0].stamp).await.unwrap(), Cursor::default());
    assert_eq!(store.last_event_before(i64::MAX).await.unwrap(), events[2].cursor);

    store.prune(2).await.unwrap();
    assert_eq!(store.newest_event().await.unwrap(), events[2].cursor);
    create(&*store, 2, &[]).await;
    assert_eq!(events_after(&*store, events[2].cursor).await.len(), 1);
}

pub async fn fired_events_are_kept_once_and_bounded(store: Arc<dyn Store>) {
    let fired = |number: i64| {
        let event = Event::new("tag", Data::map([("filler", "x".repeat(1000))]));
        Fired { event: Event { number: Some(number), ..event }, lineage: None }
    };
    let kept = async || {
        events_after(&*store, Cursor::default()).await.into_iter().map(|it| it.happening).collect::<Vec<_>>()
    };
    for (origin, numbers) in [("a", [1, 2]), ("a", [2, 3]), ("b", [3, 4])] {
        store.append_events(Some(id(origin)), numbers.map(fired).into(), 1 << 20).await.unwrap();
    }
    assert_eq!(kept().await, [1, 2, 3, 3, 4].map(fired).map(Happening::Fired));
    store.append_events(None, vec![fired(5)], 2000).await.unwrap();
    assert_eq!(kept().await, [4, 5].map(fired).map(Happening::Fired));
    store.prune(brine_master::now() - 60).await.unwrap();
    assert_eq!(kept().await.len(), 2);
    store.prune(brine_master::now() + 1).await.unwrap();
    assert_eq!(kept().await, []);
}

pub async fn returns_at_once_are_all_kept(store: Arc<dyn Store>) {
    let ids: Vec<_> = (0..500).map(|number| id(&format!("n{number}"))).collect();
    assert!(
        store.create_job(job(1), ids.iter().map(|id| (id.clone(), placed(Sent))).collect()).await.unwrap()
    );
    let mut returns = JoinSet::new();
    for id in ids {
        let store = store.clone();
        returns.spawn(async move {
            let failing = store.create_job(job(2), vec![(id.clone(), placed(Sent)); 2]);
            let (failed, receipt) = tokio::join!(failing, store.record_return(jid(1), id, result("done")));
            (failed.is_err(), receipt.unwrap())
        });
    }
    assert_eq!(returns.join_all().await, [(true, Receipt::Stored); 500]);
    assert_eq!(statuses(&*store, 1).await, [Returned; 500]);
}
