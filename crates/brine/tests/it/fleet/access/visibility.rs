//! A user sees only the jobs, minions and events that their permissions cover.

use brine_link::local::Client;
use brine_protocol::client::{Answer, Cached, Command, Library, Submission};
use brine_protocol::{Event, Jid};
use brine_value::Data;

use super::super::operator::job;
use super::super::rig::{Fleet, until};
use super::{FORBIDDEN, User, ids, settings};

const USERS: &str = "ann: [{'G@role:web': ['test.*', grains.items, state.event]}, '@jobs'], admin: ['.*', '@runner'], \
                     root: [{db1: [pkg.version]}]";

#[test]
fn a_user_sees_what_they_could_have_run() {
    let mut fleet = Fleet::new(&settings(USERS));
    fleet.add(&[("web1", "grains: {role: web}"), ("db1", "")]);
    let (ann, admin, namesake) = (fleet.user("ann"), fleet.user("admin"), fleet.user("root"));
    let (mut heard_by_ann, mut heard_by_admin) = (ann.listen(), admin.listen());
    let run = |target, line| admin.run(job(&fleet, target, line)).unwrap().0;
    let mut listed = job(&fleet, "", "test.echo both");
    (listed.target.kind, listed.target.expression) = ("compound".into(), "L@db1,web1".into());
    let shared = admin.run(listed).unwrap().0;
    let hidden = [run("db1", "test.echo hush"), run("web1", "cmd.run 'echo hush'")];
    admin.invoke(Library::Runner, "salt.cmd test.echo hush").unwrap();
    admin.invoke(Library::Runner, "jobs.list_jobs").unwrap();
    fleet.out("exec web1 cmd.run 'echo hush'");
    admin
        .ask(Command::Fire { events: vec![Event::new("salt/netapi/hook/hush", Data::map([("id", "web1")]))] })
        .unwrap();
    run("db1", "event.send app/hush");
    until("db1's event is heard", || is_event(&mut heard_by_admin, "app/hush"));
    run("web1", "event.send app/last");

    let events = events_until(&mut heard_by_ann, "app/last");
    let tags: Vec<_> =
        events.iter().map(|it| it.tag.to_string()).filter(|tag| !tag.contains("minion")).collect();
    assert_eq!(
        tags,
        [format!("salt/job/{shared}/new"), format!("salt/job/{shared}/ret/web1"), "app/last".into()]
    );
    assert!(!format!("{events:?}").contains("db1"), "{events:?}");

    assert_eq!(jids(&ann), std::slice::from_ref(&shared));
    assert_eq!((jids(&namesake).len(), jids(&admin).len()), (0, 7));
    let described = ann.ask(Command::DescribeJob { jid: shared.clone() }).unwrap();
    assert!(ids(&described) == ["web1"] && !format!("{described:?}").contains("db1"), "{described:?}");
    assert_eq!(ids(&ann.ask(Command::LookUpJob { jid: shared.clone() }).unwrap()), ["web1"]);
    for jid in hidden {
        assert!(ann.ask(Command::DescribeJob { jid: jid.clone() }).unwrap().is_empty());
        assert!(!ann.invoke(Library::Runner, &format!("jobs.lookup_jid {jid}")).unwrap().is_true());
    }
    let history = ann.invoke(Library::Runner, "jobs.list_jobs").unwrap().to_string();
    assert!(
        history.contains(&*shared)
            && !history.contains("runner.jobs")
            && !history.contains("db1")
            && !history.contains("hush")
    );
    assert_eq!(ann.refusal(Command::StopJob { jid: shared }), FORBIDDEN);
    ann.ask(Command::StopJob { jid: run("web1", "test.ping") }).unwrap();

    minions_are_filtered(&ann, &namesake);
    an_own_job_outlasts_the_permission(&ann, &admin);
}

fn minions_are_filtered(ann: &User, other: &User) {
    let Submission { target, .. } = job(ann.0, "*", "test.ping");
    let seen = |user: &User| {
        let read = |part| Command::ReadCache { target: target.clone(), part };
        [Command::Presence { target: target.clone() }, read(Cached::Grains), read(Cached::Pillar)]
            .map(|command| ids(&user.ask(command).unwrap()).join(","))
    };
    assert_eq!([seen(ann), seen(other)], [["web1", "web1", ""], ["db1", "", ""]]);
}

fn an_own_job_outlasts_the_permission(ann: &User, admin: &User) {
    let (own, _) = ann.run(job(ann.0, "web1", "test.ping")).unwrap();
    let target = job(ann.0, "web1", "test.ping").target;
    let (others, _) = admin.run(job(ann.0, "web1", "test.ping")).unwrap();
    super::ask(ann.0, &Command::ClearCache { target, parts: vec![Cached::Grains] }).unwrap();
    let seen = jids(ann);
    assert!(seen.contains(&own) && !seen.contains(&others), "{seen:?}");
}

fn jids(user: &User) -> Vec<Jid> {
    let jid = |answer| if let Answer::Job { record } = answer { Some(record.order.jid) } else { None };
    user.ask(Command::ListJobs {}).unwrap().into_iter().filter_map(jid).collect()
}

fn is_event(stream: &mut Client, tag: &str) -> bool {
    matches!(stream.next_answer().unwrap(), Some(Answer::Event { event }) if &*event.tag == tag)
}

fn events_until(stream: &mut Client, last: &str) -> Vec<Event> {
    let mut events = Vec::<Event>::new();
    until("the last event is heard", || {
        if let Some(Answer::Event { event }) = stream.next_answer().unwrap() {
            events.push(event);
        }
        events.last().is_some_and(|event| &*event.tag == last)
    });
    events
}
