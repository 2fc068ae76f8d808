//! Who may be a syndic, what one may say, and the masters that one cannot serve.

use std::sync::Arc;

use brine_config::{Config, Role};
use brine_link::TlsDialer;
use brine_minion::{Dialer, IfPending, Line};
use brine_protocol::client::Progress::{Returned, Running};
use brine_protocol::syndic::{
    Announcement, Ask, Facts, Forwarded, MAX_FACT_BYTES, MAX_REPORTED, Presence, Report, Stage, Standing,
    Told,
};
use brine_protocol::{Event, Jid, JobReturn, MinionId, Reply, Request};
use brine_value::Data;
use rustix::process::Signal;
use tokio::runtime::Runtime;

use super::{SYNDIC, held, over, settings_over};
use crate::fleet::operator::{await_progress, targets};
use crate::fleet::rig::{Fleet, MASTER, until};
use crate::fleet::stock::Salt;

/// An accepted key that says whatever the test has it say.
struct Mock {
    line: Arc<Line>,
    runtime: Runtime,
}

impl Mock {
    fn sign_in(top: &Fleet, name: &str) -> Self {
        top.configure_minion(name, &format!("id: {name}"));
        let config = Arc::new(Config::load(Role::Minion, &top.path(name)).unwrap());
        let dialer = TlsDialer::for_each_master(&config, Vec::new()).unwrap().remove(0);
        let (runtime, line) = (Runtime::new().unwrap(), Arc::<Line>::default());
        let (uplink, carried) = (runtime.block_on(dialer.dial(IfPending::Fail)).unwrap(), line.clone());
        runtime.spawn(async move { carried.carry(dialer.master(), uplink, |_, _| {}).await });
        Self { line, runtime }
    }

    fn ask(&self, ask: Ask) -> Result<Told, String> {
        match self.runtime.block_on(self.line.ask(Request::Syndic(ask))).unwrap() {
            Reply::Syndic(told) => Ok(told),
            other => Err(format!("{other:?}")),
        }
    }

    fn refusals(&self, report: Report) -> String {
        match self.ask(Ask::Report(report)) {
            Ok(Told::Taken { refusals }) => refusals.join("\n"),
            other => panic!("{other:?}"),
        }
    }

    fn announce(&self, name: &str, pillar: Data) -> String {
        self.refusals(Report::Minions(vec![announcement(name, pillar)]))
    }

    fn forge_return(&self, jid: &Jid, name: &str) -> String {
        let stage = Stage::Returned(JobReturn::failure("forged"));
        self.refusals(Report::Standings(vec![Standing { jid: jid.clone(), id: id(name), stage }]))
    }
}

fn id(name: &str) -> MinionId {
    MinionId::new(name).unwrap()
}

fn announcement(name: &str, pillar: Data) -> Announcement {
    let facts = Facts::Given { grains: Data::map([("id", "near")]), pillar };
    Announcement { id: id(name), presence: Presence::Connected { is_native: true }, facts }
}

#[test]
fn a_syndic_speaks_only_for_its_own_minions() {
    let mut top = over("{east: '*', mock: ['m*', near, e1]}");
    let mut east = Fleet::of(&[("e1", ""), ("moved", "")]);
    top.add(&[("near", ""), ("moved", "")]);
    east.join(&top, "east");
    east.await_log(SYNDIC, "The minion moved is refused: the higher master has a minion of this id");
    top.stop("moved", Signal::TERM);
    top.out("key -y -d moved");
    top.await_minions("e1 moved near", "");

    let plain = Mock::sign_in(&top, "plain");
    let invented = Report::Minions(vec![announcement("m0", Data::None)]);
    for ask in [Ask::Identify {}, Ask::Begin { started: 1, spool: 1 }, Ask::Collect {}, Ask::Report(invented)]
    {
        assert!(plain.ask(ask).unwrap_err().contains("plain may not act as a syndic"));
    }
    top.out("key -y -d plain");

    let mock = Mock::sign_in(&top, "mock");
    assert!(mock.ask(Ask::Collect {}).unwrap_err().contains("session"));
    mock.ask(Ask::Begin { started: 1, spool: 1 }).unwrap();
    it_announces_only_free_ids(&top, &mock);
    it_has_only_its_own_jobs(&top, &mock);
    it_fires_no_reserved_tag(&top, &mock);

    top.stop(MASTER, Signal::TERM);
    top.configure_master(&settings_over("{east: 'e*'}"));
    top.start_master();
    top.await_minions("e1 near", "mock");
}

fn it_announces_only_free_ids(top: &Fleet, mock: &Mock) {
    assert_eq!(mock.announce("m1", Data::None) + &mock.announce("m2", Data::None), "");
    assert!(mock.announce("near", Data::None).contains("the higher master has a minion of this id"));
    assert!(mock.announce("e1", Data::None).contains("the syndic east has a minion of this id"));
    assert!(mock.announce("other", Data::None).contains("allowed_syndics does not give this id to mock"));
    assert!(mock.announce("m3", "x".repeat(MAX_FACT_BYTES).into()).contains("over the limit"));
    let flood = Report::Gone(vec![id("m1"); MAX_REPORTED + 1]);
    assert!(mock.ask(Ask::Report(flood)).unwrap_err().contains("1024 entries at most"));
    mock.refusals(Report::Gone(["near", "e1", "east"].map(id).into()));
    top.await_minions("e1 m1 m2 moved near", "");
    assert_eq!(top.answering("-G id:near"), "near");
    top.await_log(MASTER, "From the syndic mock: The minion e1 is refused");
}

fn it_has_only_its_own_jobs(top: &Fleet, mock: &Mock) {
    let others = top.start_job(&format!("-L e1,near {}", held(top)));
    await_progress(top, &others, &[Running, Running]);
    let own = top.start_job("-L m1,m2,near test.ping");
    let (mut sent, wanted) = (Vec::new(), ["m1", "m2"].map(|name| (own.clone(), id(name))));
    while sent.len() < wanted.len() {
        let Ok(Told::Work(work)) = mock.ask(Ask::Collect {}) else { panic!("no work") };
        for wave in work.waves {
            sent.extend(wave.ids.into_iter().map(|id| (wave.order.jid.clone(), id)));
        }
    }
    assert_eq!(sent, wanted);

    assert!(mock.forge_return(&others, "near").contains("does not speak for near"));
    assert!(mock.forge_return(&others, "e1").contains("does not speak for e1"));
    assert!(mock.forge_return(&others, "m1").contains("awaits no return from m1"));
    assert_eq!(mock.forge_return(&own, "m1"), "");
    top.write("go", "");
    await_progress(top, &others, &[Returned, Returned]);
    assert!(targets(top, &others).into_values().all(|(_, result)| result.unwrap().value == "over".into()));
}

fn it_fires_no_reserved_tag(top: &Fleet, mock: &Mock) {
    let attempts = [
        (Some("m1"), "salt/key/forged"),
        (Some("m1"), "salt/beacon/near/forged"),
        (Some("m1"), "salt/syndic/east/forged"),
        (Some("near"), "app/forged"),
        (None, "salt/job/1/forged"),
        (Some("m1"), "own/forged"),
    ];
    let forwarded = |(minion, tag): (Option<&str>, &str)| Forwarded {
        minion: minion.map(id),
        event: Event::new(tag, Data::map([("id", "near")])),
    };
    mock.refusals(Report::Events(attempts.map(forwarded).into()));
    let mut tags = top.tags();
    tags.retain(|tag| tag.ends_with("forged") && !tag.starts_with("syndic/mock/"));
    assert_eq!(tags, ["own/forged"]);
    assert_eq!(top.events("own/forged", 1)[0].1.get("id").unwrap(), "m1");
}

#[test]
fn a_syndic_says_why_it_cannot_serve() {
    let (top, mut site) = (Fleet::new("auto_accept: True\norder_masters: True"), over("[east]"));
    let mut says = |port: Option<u16>, settings: &str, text: &str| {
        let port = port.unwrap_or(site.port);
        site.configure_syndic("east", &format!("syndic_master: '127.0.0.1:{port}'\n{settings}"));
        site.start_as(SYNDIC, "syndic");
        until(text, || site.read("master/var/log/salt/syndic").contains(text));
        site.stop(SYNDIC, Signal::KILL);
        _ = std::fs::remove_file(site.path("syndic/etc/salt/pki/minion/syndic_master.pub"));
    };
    says(Some(top.port), "", "needs 'order_masters: True' and 'allowed_syndics: [east]'");
    says(Some(top.port), "syndic_finger: 'aa:bb'", "Does not match the authenticating master's key");
    says(None, "", "is the syndic's own master");
    let salt = Fleet::under(Salt::V3008, "");
    says(Some(salt.port), "", "cannot serve a Salt master");
    drop(salt);
    site.aim_syndic_at(&top, "east", "syndic_failover: sorted");
    assert!(site.run_on(SYNDIC, "syndic", "").errors.contains("use random or ordered"));

    site.aim_syndic_at(&top, "stock", "");
    site.start_stock_as(Salt::V3006, SYNDIC, "salt-syndic");
    top.await_log(MASTER, "cannot command Salt's syndic");
}
