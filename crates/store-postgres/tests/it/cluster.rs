//! Two masters' stores on one database, in the orders of events that a fleet meets too seldom for a test.

use std::time::Duration;

use brine_master::store::TargetStatus::{self, Held, Lost, Queued, Sent, Undelivered};
use brine_master::store::{Arrival, Inventory, MinionRecord, SharedStore, Topic};
use brine_master::{KeyStatus, KeyStore, Store};
use brine_protocol::{Batch, BatchSize, Jid, JobRecord, PublicKey};
use brine_store_postgres::{PostgresKeys, PostgresStore};
use brine_value::Data;

use crate::conformance::{VIA, create, id, jid, job, statuses};
use crate::postgres::{SERVER, empty_database};

fn key(text: &str) -> PublicKey {
    PublicKey::from_der(text.as_bytes())
}

/// The minion `a` has an accepted key.
async fn two_masters() -> (PostgresStore, PostgresStore, PostgresKeys) {
    let url = SERVER.url(&empty_database());
    let join = async |name: &str| {
        let store = PostgresStore::open(&url).await.unwrap();
        store.join(name.into()).await.map(|_| store).unwrap()
    };
    let keys = PostgresKeys::new(url.as_str().into(), false);
    keys.file(&id("a"), &key("a"), KeyStatus::Pending, KeyStatus::Accepted).unwrap();
    (join("one").await, join("two").await, keys)
}

async fn arrive(store: &PostgresStore, sole_since: Option<i64>) -> Option<Vec<(Jid, TargetStatus)>> {
    let inventory = Inventory { spool: VIA.spool, sole_since, ..Inventory::default() };
    let arrival =
        Arrival { id: id("a"), key: key("a"), connection: VIA.connection, is_native: true, inventory };
    store.arrive(arrival).await.unwrap()
}

async fn claims(store: &PostgresStore, number: i64) -> bool {
    !store.claim(vec![(jid(number), vec![(id("a"), VIA)])], 0).await.unwrap().is_empty()
}

#[tokio::test]
async fn only_the_master_that_a_minion_has_moved_to_can_claim_its_jobs() {
    let (one, two, _keys) = two_masters().await;
    create(&one, 1, &[("a", Queued)]).await;
    assert_eq!(arrive(&one, Some(10)).await, Some(vec![]));
    assert_eq!([claims(&two, 1).await, claims(&one, 1).await, claims(&one, 1).await], [false, true, false]);

    assert_eq!(arrive(&two, Some(30)).await, Some(vec![(jid(1), Queued)]));
    assert_eq!([claims(&one, 1).await, claims(&two, 1).await], [false, true]);

    // What the minion said before it went to the second shows nothing of the job that it was sent there.
    assert_eq!(arrive(&one, Some(20)).await, None);
    two.depart(vec![(id("a"), VIA.connection)]).await.unwrap();
    assert_eq!(arrive(&one, Some(20)).await, Some(vec![(jid(1), Lost)]));
}

#[tokio::test]
async fn a_target_that_is_taken_back_is_not_sent_the_job_and_counts_as_missed() {
    let (one, two, _keys) = two_masters().await;
    arrive(&one, Some(10)).await.unwrap();
    create(&one, 1, &[("a", Queued), ("b", Held)]).await;
    two.take_back(jid(1), vec![id("a")]).await.unwrap();
    assert!(!claims(&one, 1).await);
    two.withdraw(jid(1)).await.unwrap();
    assert_eq!((statuses(&one, 1).await, one.missed(jid(1)).await.unwrap()), (vec![Undelivered; 2], 1));
}

#[tokio::test]
async fn a_minion_that_keeps_several_connections_is_sent_a_job_on_one() {
    let (one, two, _keys) = two_masters().await;
    arrive(&one, None).await.unwrap();
    create(&one, 1, &[("a", Queued)]).await;
    assert!(claims(&one, 1).await);
    assert_eq!(arrive(&two, None).await, Some(vec![]));
    assert_eq!((claims(&two, 1).await, two.presence(vec![id("a")]).await.unwrap().len()), (false, 2));
    one.leave().await.unwrap();
    assert_eq!(arrive(&two, None).await, Some(vec![(jid(1), Lost)]));
}

#[tokio::test]
async fn an_expelled_master_loses_its_work_and_writes_nothing() {
    let (one, two, _keys) = two_masters().await;
    let lease = async |store: &PostgresStore, name: &str, term| {
        store.acquire_lease(name.into(), "same id".into(), term).await.unwrap().is_some()
    };
    let batch = Some(Batch { size: BatchSize::Count(1), wait_seconds: 0.0, max_failures: None });
    let [open, over] = [1, 2].map(|number| JobRecord { batch: batch.clone(), ..job(number) });
    one.create_job(open.clone(), vec![(id("a"), brine_master::store::Placement::HELD)]).await.unwrap();
    one.create_job(over, Vec::new()).await.unwrap();
    arrive(&one, Some(1)).await.unwrap();
    assert!(lease(&one, "reactor", 0..0).await && lease(&one, "hourly", 0..3600).await);

    two.expel(Duration::from_secs(3600)).await.unwrap();
    assert!(!lease(&two, "reactor", 0..0).await && two.adopt().await.unwrap().is_empty());
    two.expel(Duration::ZERO).await.unwrap();
    assert_eq!([two.adopt().await.unwrap(), two.adopt().await.unwrap()], [vec![open], vec![]]);
    assert_eq!(two.presence(vec![id("a")]).await.unwrap(), []);
    assert!(lease(&two, "reactor", 0..0).await);
    assert!(!lease(&two, "hourly", 60..3660).await && lease(&two, "hourly", 3600..7200).await);

    assert!(one.withdraw(jid(1)).await.unwrap_err().message().contains("expelled"));
    assert!(one.beat(0, None).await.unwrap().is_none() && one.check().is_err());
    assert_eq!(statuses(&two, 1).await, [Held]);
    one.join("one".into()).await.unwrap();
    assert_eq!(one.beat(0, None).await.unwrap().unwrap()[0].name, "two".into());
}

#[tokio::test]
async fn a_withdrawn_key_takes_all_with_it_unless_its_minion_is_preserved() {
    let (one, two, keys) = two_masters().await;
    let (grains, pillar, mine) = (Data::map([("role", "web")]), Data::None, Data::None);
    let record = MinionRecord { id: id("a"), key: key("a"), grains, pillar, mine };
    let accept = |text| keys.file(&id("a"), &key(text), KeyStatus::Pending, KeyStatus::Accepted).unwrap();
    one.save_minion(record.clone()).await.unwrap();
    keys.pin(&id("a"), &key("a")).unwrap();
    assert!(keys.is_pinned(&id("a"), &key("a")).unwrap());
    arrive(&one, Some(1)).await.unwrap();
    create(&one, 1, &[("a", Sent)]).await;
    create(&one, 2, &[("a", Queued)]).await;

    let position = two.newest_change().await.unwrap();
    one.preserve(vec![id("a")]).await.unwrap();
    keys.remove(KeyStatus::Accepted, &id("a")).unwrap();
    assert!(two.changes(position).await.unwrap()[0].changes.contains(&(Topic::Keys, vec![id("a")])));
    assert_eq!([statuses(&one, 1).await, statuses(&one, 2).await], [[Lost], [Undelivered]]);
    assert_eq!((arrive(&two, Some(2)).await, one.presence(vec![id("a")]).await.unwrap()), (None, vec![]));
    one.tidy().await.unwrap();
    accept("a");
    assert!(!keys.is_pinned(&id("a"), &key("a")).unwrap());
    assert_eq!(two.minions().await.unwrap(), std::slice::from_ref(&record));

    accept("another");
    assert_eq!(two.minions().await.unwrap(), []);
    keys.remove(KeyStatus::Accepted, &id("a")).unwrap();
    one.save_minion(record).await.unwrap();
    one.tidy().await.unwrap();
    assert_eq!(two.minions().await.unwrap(), []);
}
