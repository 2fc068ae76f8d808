//! What a restricted user may run, and the ways past their rules that must stay shut.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use brine_protocol::client::{Answer, Cached, Command, Library, Submission};
use brine_protocol::login::{Rebuff, Refusal, Secret};
use brine_protocol::syndic::Errand;
use brine_protocol::{Call, Event, Handling, Jid, JobOrder, JobReturn, TargetSpec};
use brine_value::Data;

use super::super::operator::{ask, job};
use super::super::rig::{Fleet, MASTER, parse};
use super::{FORBIDDEN, ids, settings};

const USERS: &str = "ann: [{'web*': ['test.*', {cmd.run: {args: [null, /tmp$]}}]}, \
                     {'@runner': [salt.execute, manage.up, state.orch]}], \
                     di: [{'*': [{test.arg: {strict: True, args: [one], kwargs: {k: 'web[0-9]'}}}]}], \
                     fay: [{'db*': [test.ping, grains.items]}, {'@runner': [manage.status, cache.grains]}], \
                     gus: [test.ping, '@manage'], \
                     bob: ['.*', '@key'], eve: ['.*', '@runner'], cy: [{'not G@os:x': ['.*']}]";

#[test]
fn a_restricted_user_stays_within_their_rules() {
    let more = "publisher_acl_blacklist: {users: [eve], modules: [system.*]}\nsecret_pillar_keys: [password]";
    let mut fleet = Fleet::new(&(settings(USERS) + more));
    fleet.write("pillar/top.sls", "base: {'*': [common]}");
    fleet.write("pillar/common.sls", "word: {{ grains.id }}\npassword: swordfish");
    fleet.add(&[("web1", ""), ("db1", "")]);
    jobs_keep_to_their_targets(&fleet);
    calls_are_judged_as_they_will_run(&fleet);
    the_master_runs_only_what_is_granted(&fleet);
    a_strict_form_bars_all_else(&fleet);
    a_runner_is_no_way_to_guess_a_pillar(&fleet);
    a_whole_value_is_tried_only_within_reach(&fleet);
    a_private_key_goes_only_to_its_caller(&fleet);
    the_blacklist_binds_everyone(&fleet);
    the_audit_log_says_who_ran_what(&fleet);
    the_audit_log_holds_no_marked_secret(&fleet);
}

fn aimed(fleet: &Fleet, kind: &str, expression: &str) -> Submission {
    let target = TargetSpec { kind: kind.into(), expression: expression.into(), delimiter: ":".into() };
    Submission { target, ..job(fleet, "", "test.ping") }
}

fn jobs_keep_to_their_targets(fleet: &Fleet) {
    let (ann, bob) = (fleet.user("ann"), fleet.user("bob"));
    let (jid, returned) = ann.run(job(fleet, "w*", "test.ping")).unwrap();
    assert_eq!(returned, ["web1"]);
    let Answer::Job { record } = &ask(fleet, &Command::DescribeJob { jid }).unwrap()[0] else { panic!() };
    assert_eq!((&*record.order.user, record.target.expression.as_str()), ("ann", Some("w*")));
    assert_eq!(ann.run(aimed(fleet, "pillar", "word:web1")).unwrap().1, ["web1"]);
    for guess in ["I@word:db1", "I@word:wrong", "G@id:d*"] {
        assert_eq!(ann.run(aimed(fleet, "compound", &format!("web1 or {guess}"))).unwrap().1, ["web1"]);
    }
    for (kind, expression) in [
        ("glob", "*"),
        ("glob", "web9"),
        ("list", "web1,db1"),
        ("compound", "not web1"),
        ("pillar", "word:w*"),
        ("pillar_pcre", "word:w"),
        ("compound", "web1 and I@word:w*"),
        ("compound", "web1 and J|@word|w"),
    ] {
        assert_eq!(
            ann.refusal(Command::Submit { job: aimed(fleet, kind, expression) }),
            FORBIDDEN,
            "{expression}"
        );
    }
    assert_eq!(bob.run(aimed(fleet, "pillar", "word:*1")).unwrap().1, ["db1", "web1"]);
    let answers = bob.ask(Command::Submit { job: aimed(fleet, "glob", "web9") }).unwrap();
    assert!(matches!(answers[..], [Answer::NoMatch {}]));

    let ssh = |name, hosts: &[&str]| {
        let hosts = hosts.iter().map(|&it| it.into()).collect();
        fleet.user(name).ask(Command::ApproveSsh { hosts, call: job(fleet, "", "test.ping").call }).is_ok()
    };
    assert_eq!(
        [ssh("ann", &["web7"]), ssh("ann", &["web7", "db7"]), ssh("ann", &[]), ssh("cy", &["a"])],
        [true, false, false, false]
    );
}

fn calls_are_judged_as_they_will_run(fleet: &Fleet) {
    let (ann, plain) = (fleet.user("ann"), job(fleet, "web1", "test.arg a=1"));
    let call = |line| job(fleet, "", line).call;
    let making = |call| Submission { call, ..plain.clone() };
    let handled = |handling| Submission { handling, ..plain.clone() };
    let placed = |function: &str, positional: &[Data]| Call {
        function: function.into(),
        positional: positional.into(),
        named: vec![],
    };
    ann.run(making(call("cmd.run pwd /tmp"))).unwrap();
    ann.run(making(Call::compound(&[call("test.ping"), call("cmd.run pwd /tmp")]))).unwrap();
    let marked = Data::map([("__kwarg__", true), ("__pub_id", true)]);
    for job in [
        making(call("cmd.run 'touch ROOT/escaped' /")),
        making(Call::compound(&[call("test.ping"), call("cmd.run 'touch ROOT/escaped'")])),
        making(placed("cmd.run", &["shell=/bin/sh".into(), "/tmp".into(), "/".into()])),
        making(call("test.arg __pub_id=db1")),
        making(placed("test.arg", &[marked])),
        making(Call { named: [&plain.call.named[..]; 2].concat(), ..plain.call.clone() }),
        handled(Handling { returners: vec!["rawfile_json".into()], ..Handling::default() }),
        handled(Handling { ret_kwargs: Data::map([("filename", "escaped")]), ..Handling::default() }),
    ] {
        assert_eq!(ann.refusal(Command::Submit { job: job.clone() }), FORBIDDEN, "{job:?}");
    }
    assert!(!fleet.path("escaped").exists());
}

fn the_master_runs_only_what_is_granted(fleet: &Fleet) {
    let (ann, bob) = (fleet.user("ann"), fleet.user("bob"));
    assert_eq!(
        ann.invoke(Library::Runner, "salt.execute db1 test.ping timeout=60").unwrap(),
        parse(r#"{"db1": true}"#)
    );
    assert_eq!(
        bob.invoke(Library::Wheel, "key.list accepted").unwrap(),
        parse(r#"{"minions": ["db1", "web1"]}"#)
    );
    for (user, library, line) in [
        (&ann, Library::Runner, "salt.cmd test.ping"),
        (&ann, Library::Wheel, "key.list_all"),
        (&bob, Library::Runner, "test.arg"),
    ] {
        let error = user.invoke(library, line).unwrap_err();
        assert!(
            error.message().starts_with("Authentication failure of type \"eauth\" occurred for user"),
            "{error}"
        );
    }
    let fire = |tag: &str| Command::Fire { events: vec![Event::new(tag, Data::map([("a", 1)]))] };
    ann.ask(fire("salt/netapi/hook/build")).unwrap();
    let Submission { target, call, user, .. } = job(fleet, "*", "test.ping");
    let order = JobOrder::new(Jid::new("1").unwrap(), call.clone(), user.clone());
    let rebuff = Rebuff { refusal: Refusal::Forbidden, reason: String::new(), user: None, address: None };
    for command in [
        fire("salt/netapi/hooked"),
        fire("salt/key"),
        Command::Publish { target: target.clone(), call, user, patience: None },
        Command::ClearCache { target: target.clone(), parts: vec![] },
        Command::ClearPillarCache { target: target.clone() },
        Command::ShowPillarCache { target, pillarenv: None },
        Command::KeepRun { order, result: JobReturn::default() },
        Command::NoteRebuff { rebuff },
        Command::ListSessions {},
        Command::EndSession { token: Secret("x".into()) },
        Command::PreserveMinions { ids: Vec::new() },
        Command::Syndic(Errand::Identify {}),
        Command::Rehearse { command: Box::new(Command::RefreshKeys {}) },
        Command::AskDuty { name: "reactor".into(), request: Data::None },
        Command::RefreshKeys {},
        bob.wrap(Command::ListJobs {}),
    ] {
        assert_eq!(ann.refusal(command.clone()), FORBIDDEN, "{command:?}");
    }
}

fn a_strict_form_bars_all_else(fleet: &Fleet) {
    let submit = |line| Command::Submit { job: job(fleet, "web1", line) };
    fleet.user("di").run(job(fleet, "web1", "test.arg one k=web1")).unwrap();
    for line in [
        "test.arg one two k=web1",
        "test.arg one k=web1 env=x",
        "test.arg ones k=web1",
        "test.arg one k=web1,db1",
    ] {
        assert_eq!(fleet.user("di").refusal(submit(line)), FORBIDDEN, "{line}");
    }
}

fn a_runner_is_no_way_to_guess_a_pillar(fleet: &Fleet) {
    let step = "{salt.function: [{name: test.ping}, {tgt: 'word:{{ pillar.get('x', 'd*') }}'}, {tgt_type: pillar}, {timeout: 60}]}";
    fleet.write("salt/ping.sls", &format!("ping: {step}"));
    let run = |line| fleet.user("ann").invoke(Library::Runner, line).unwrap().to_string();
    for line in [
        "manage.up tgt='word:d*' tgt_type=pillar",
        "salt.execute 'web1 or J@word:d' test.ping tgt_type=compound",
        "state.orch ping pillar='{x: db*}'",
    ] {
        assert!(run(line).contains("a pattern on the pillar needs"), "{line}: {}", run(line));
    }
    let own = run("state.orch ping");
    assert!(own.contains("'db1': True"), "{own}");
}

fn a_whole_value_is_tried_only_within_reach(fleet: &Fleet) {
    let run = |name, line: &str| fleet.user(name).invoke(Library::Runner, line).unwrap().to_string();
    for target in [
        "word:db1 pillar",
        "word:db1 pillar_exact",
        "I@word:db1 compound",
        "I@word:db1 compound_pillar_exact",
    ] {
        let line = format!("manage.up {target}");
        assert!(run("ann", &line).contains("needs a permission on every minion"), "{line}");
        assert_eq!(run("gus", &line), "['db1']");
    }
    assert_eq!(run("ann", "manage.up id:db1 grain"), "['db1']");
    assert_eq!(run("ann", "salt.execute word:db1 test.ping tgt_type=pillar timeout=60"), "{'db1': True}");

    for (expression, seen) in [("web1 or db1", "db1,web1"), ("I@password:swordfish", "db1")] {
        let target = aimed(fleet, "compound", expression).target;
        let grains = Command::ReadCache { target: target.clone(), part: Cached::Grains };
        for command in [Command::Presence { target }, grains] {
            assert_eq!(ids(&fleet.user("fay").ask(command).unwrap()).join(","), seen);
        }
    }
}

fn a_private_key_goes_only_to_its_caller(fleet: &Fleet) {
    let (bob, call) = (fleet.user("bob"), job(fleet, "", "key.gen").call);
    let invoke = |is_awaited| Command::Invoke {
        library: Library::Wheel,
        call: call.clone(),
        user: "".into(),
        is_awaited,
    };
    assert!(bob.refusal(invoke(false)).contains("only to a caller that waits"));
    let answers = bob.ask(invoke(true)).unwrap();
    let [Answer::Published { jid, .. }, Answer::Return { result, .. }] = &answers[..] else {
        panic!("{answers:?}")
    };
    assert!(result.value.get("priv").unwrap().to_string().contains("PRIVATE KEY"));
    for line in [
        format!("run jobs.lookup_jid {jid}"),
        format!("run state.event salt/wheel/{jid}/ret since=1h count=1"),
    ] {
        let kept = fleet.out(&line);
        assert!(kept.contains("PUBLIC KEY") && !kept.contains("PRIVATE KEY"), "{kept}");
    }
}

#[test]
fn mistakes_in_the_settings_are_named_at_the_start() {
    let users = "ann: ['*', {a: [x], b: [y]}, {'a or': [{cmd.run: {args: [uptime]}}, {x.y: {arg: []}}]}], \
                 fine: ['.*', '@jobs', {'@key': [{accept: {kwargs: {match: a}}}]}, {'*': [{cmd.run: {strict: True}}]}]";
    let fleet = Fleet::new(&(settings(users) + "publisher_acl: {bob: test.ping}"));
    let log = fleet.log(MASTER);
    for words in [
        "'*' is not a regular expression",
        "give each target an entry of its own",
        "the target 'a or' grants nothing",
        "add 'strict: True'",
        "under 'x.y' grants nothing",
        "'bob' in publisher_acl are not a list",
    ] {
        assert!(log.contains(words) && !log.contains("'fine'"), "{words}: {log}");
    }
    let fleet = Fleet::empty();
    fleet.configure_master("publisher_acl_blacklist: {module: [cmd.run]}");
    let ran = fleet.run("master");
    assert!(ran.code == 1 && ran.errors.contains("not 'module'"), "{ran:?}");
}

fn the_blacklist_binds_everyone(fleet: &Fleet) {
    assert!(fleet.user("eve").log_in().unwrap_err().message().starts_with("Authentication failure"));
    let ran = fleet.run("exec web1 test.ping,system.nothing ,");
    assert!(ran.code == 1 && ran.errors.starts_with(FORBIDDEN), "{ran:?}");
}

fn the_audit_log_says_who_ran_what(fleet: &Fleet) {
    let path = fleet.path("master/var/log/salt/audit");
    fs::rename(&path, fleet.path("rotated")).unwrap();
    let secrets = "test.arg first hush password=hush pillar='{a: hush}' more='{a: hush}' size=3";
    let (jid, _) = fleet.user("ann").run(job(fleet, "web1", secrets)).unwrap();
    fleet.user("ann").run(job(fleet, "db1", "shadow.gen_password hush")).unwrap_err();
    let lines = fleet.audit_lines();
    for line in &lines {
        ["time", "uid"].iter().for_each(|name| assert!(line.as_dict().unwrap().remove(*name).is_some()));
    }
    let common =
        r#""version": 1, "user": "ann", "eauth": "sharedsecret", "action": "job", "tgt_type": "glob""#;
    let allowed = format!(
        r#"{{{common}, "outcome": "allowed", "jid": "{jid}", "tgt": "web1", "fun": "test.arg", "arg": ["first", "(hidden)"],
        "kwarg": {{"password": "(hidden)", "pillar": "(hidden)", "more": "(hidden)", "size": 3}}}}"#
    );
    let refused = format!(
        r#"{{{common}, "outcome": "forbidden", "tgt": "db1", "fun": "shadow.gen_password", "arg": ["(hidden)"], "kwarg": {{}},
        "reason": "ann may not run 'shadow.gen_password', with these arguments, on this target"}}"#
    );
    assert_eq!(lines, [parse(&allowed), parse(&refused)]);
    assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o600);
}

fn the_audit_log_holds_no_marked_secret(fleet: &Fleet) {
    let (ann, telling) = (fleet.user("ann"), |target| job(fleet, target, "test.echo 'login swordfish'"));
    ann.run(telling("web1")).unwrap();
    ann.run(telling("db1")).unwrap_err();
    ann.ask(Command::ApproveSsh { hosts: vec!["web7".into()], call: telling("").call }).unwrap();
    fleet.visitor("sharedsecret", "ann", "wrong").run(telling("web1")).unwrap_err();
    let lines = fleet.audit_lines();
    let shown = lines[lines.len() - 4..].iter().map(|line| line.get("arg").unwrap_or_default().to_string());
    let masked = "['login **********']";
    assert_eq!(Vec::from_iter(shown), [masked, masked, masked, "None"]);
}
