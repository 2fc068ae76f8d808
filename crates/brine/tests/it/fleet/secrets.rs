//! A marked secret, used in a file, a command and a failing template, is in no output, log or database.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use brine_text::base64;
use rustix::process::Signal;

use super::rig::{Fleet, MASTER, Ran, finish, until};
use super::stock::Salt;

/// Every secret here holds it.
const MARKER: &str = "XyZZy";
const MASK: &str = "**********";
const PASSWORD: &str = "gpg'XyZZy\"pass\\word";
const KEY: &str = "-----BEGIN KEY-----\nfirstXyZZyline\nsecondXyZZyline\n-----END KEY-----";
const TOKEN: &str = "listedXyZZytoken";
/// What the test itself writes, what the states are meant to write, and what only Salt's minion controls.
const NOT_OUTPUTS: [&str; 4] = ["pillar", "out", "salty", "salty.log"];

const STATES: &str = r#"
{% set out = 'ROOT/out/' ~ grains.id %}
config:
  file.managed:
    - name: {{ out }}/config
    - makedirs: True
    - contents: {{ ('password ' ~ pillar.password ~ '\n' ~ pillar.key) | tojson }}
echo {{ pillar.db.token }}; printf user:{{ pillar.db.token }} | base64; exit 1:
  cmd.run: [fire_event: True]
shown:
  test.show_notification:
    - text: {{ ((pillar.password | tojson) ~ [pillar.password] ~ pillar.get('given', '')) | tojson }}
template:
  file.managed: [name: {{ out }}/never, source: salt://failing.jinja, template: jinja]
"#;

/// A key of the test's own, whose agent ends with it.
struct Gpg(PathBuf);

impl Gpg {
    fn new(fleet: &Fleet) -> Self {
        let gpg = Self(fleet.path("gpg"));
        brine_host::private::create_directory(&gpg.0).unwrap();
        gpg.run(
            &["--passphrase", "", "--quick-generate-key", "box", "future-default", "default", "never"],
            "",
        );
        gpg
    }

    fn run(&self, args: &[&str], input: &str) -> String {
        let mut command = Command::new("gpg");
        command.arg("--homedir").arg(&self.0).arg("--batch").args(args);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let ran = finish(child);
        assert_eq!(ran.code, 0, "{ran:?}");
        ran.out
    }

    fn encrypt(&self, secret: &str) -> String {
        self.run(&["--armor", "--encrypt", "--recipient", "box"], secret)
    }
}

impl Drop for Gpg {
    fn drop(&mut self) {
        _ = Command::new("gpgconf").arg("--homedir").arg(&self.0).args(["--kill", "gpg-agent"]).status();
    }
}

const SETTINGS: &str =
    "gpg_keydir: ROOT/gpg\nsecret_pillar_keys: ['db:tok*', given]\nlog_level_logfile: trace";

fn write_site(fleet: &Fleet) -> Gpg {
    let gpg = Gpg::new(fleet);
    let (password, key) = (gpg.encrypt(PASSWORD), gpg.encrypt(KEY));
    fleet.write("pillar/top.sls", "base: {'*': [encrypted, whole, listed]}");
    fleet.write("pillar/encrypted.sls", &format!("#!yaml|gpg\npassword: {password:?}\nkey: {key:?}"));
    fleet.write("pillar/whole.sls", &format!("#!gpg|yaml\n{}", gpg.encrypt("whole: fileXyZZyvalue\n")));
    fleet.write("pillar/listed.sls", &format!("db: {{token: {TOKEN}, user: plain-user}}"));
    fleet.write("salt/uses.sls", STATES);
    fleet.write("salt/failing.jinja", "{{ {}[pillar.whole].missing }}");
    fleet.write("salt/broken.sls", "{{ pillar.whole }}: one\n{{ pillar.whole }}: twice");
    fleet.write("salt/named.sls", "{{ pillar.whole }}: test.fail_without_changes");
    let own = gpg.encrypt("stateXyZZyvalue");
    fleet.write("salt/own.sls", &format!("#!yaml|gpg\nown: {{test.fail_without_changes: [name: {own:?}]}}"));
    gpg
}

fn assert_is_clean(what: &str, bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    for needle in [MARKER, &base64::encode(format!("user:{TOKEN}"))[8..24]] {
        if let Some(place) = text.find(needle) {
            panic!(
                "{what} holds a secret: {:?}",
                &text[text.floor_char_boundary(place.saturating_sub(200))..place]
            );
        }
    }
}

/// Gives how many files it has read.
fn search(path: &Path) -> usize {
    match (std::fs::read_dir(path), std::fs::read(path)) {
        (Ok(entries), _) => entries.map(|entry| search(&entry.unwrap().path())).sum(),
        (_, Ok(bytes)) => {
            assert_is_clean(&path.display().to_string(), &bytes);
            1
        }
        _ => 0,
    }
}

fn assert_no_file_holds_a_secret(fleet: &Fleet) {
    let entries = std::fs::read_dir(fleet.path("")).unwrap().map(Result::unwrap);
    let outputs = entries.filter(|entry| !NOT_OUTPUTS.iter().any(|name| entry.file_name() == *name));
    assert!(outputs.map(|entry| search(&entry.path())).sum::<usize>() > 5);
}

/// Runs a command whose output has a secret to hide, and gives that output.
fn hiding(fleet: &Fleet, node: &str, line: &str) -> String {
    let Ran { out, errors, .. } = fleet.run_on(node, &format!("{line} -l trace"), "");
    let all = out + &errors;
    assert_is_clean(line, all.as_bytes());
    assert!(all.contains(MASK), "{line}: {all}");
    all
}

fn assert_states_had_real_values(fleet: &Fleet, id: &str) {
    assert_eq!(fleet.read(&format!("out/{id}/config")), format!("password {PASSWORD}\n{KEY}\n"));
}

#[test]
fn gpg_runs_once_for_a_message_until_its_key_goes() {
    let mut fleet = Fleet::new("auto_accept: True\ngpg_keydir: ROOT/gpg\ngpg_cache: True");
    let gpg = Gpg::new(&fleet);
    let [first, second] =
        ["firstXyZZy", "secondXyZZy"].map(|it| format!("#!yaml|gpg\nown: {:?}", gpg.encrypt(it)));
    fleet.write("pillar/own.sls", &first);
    fleet.write("pillar/top.sls", "base: {'*': [own]}");
    fleet.write("gpg/gpg.conf", &format!("log-file {}", fleet.path("gpg.log").display()));
    fleet.add(&[("a", ""), ("b", "")]);
    let count = |text| fleet.run("exec * pillar.items unmask=True").out.matches(text).count();
    let runs = || fleet.read("gpg.log").matches("encrypted with").count();
    assert_eq!((count("firstXyZZy"), runs()), (2, 1));
    assert_is_clean("a remembered secret", fleet.out("exec * pillar.raw").as_bytes());

    fleet.write("pillar/own.sls", &second);
    assert_eq!((count("secondXyZZy"), runs()), (2, 2));
    std::fs::rename(fleet.path("gpg/private-keys-v1.d"), fleet.path("withdrawn")).unwrap();
    assert_eq!((count("XyZZy"), count("Rendering SLS 'own' failed")), (0, 2));
}

#[test]
fn a_fleet_shows_and_stores_no_secret() {
    let events = "event_return: rawfile_json\nrawfile_json.filename: ROOT/events\nstate_events: True";
    let readers = "reactor: [my/*: [salt://reaction.sls]]\npeer_run: {a: [mine.get]}";
    let mut fleet =
        Fleet::new(&format!("auto_accept: True\npillar_cache: True\n{events}\n{readers}\n{SETTINGS}"));
    let gpg = write_site(&fleet);
    let own = "gpg_keydir: ROOT/gpg\nlog_level_logfile: trace\ncache_jobs: True\nreturn: rawfile_json\n\
               rawfile_json.filename: ROOT/returns";
    fleet.add(&[("a", own)]);
    fleet.add_stock(&[(Salt::V3008, "salty", "")]);
    until("Salt's minion takes jobs", || fleet.run("exec salty test.ping").code == 0);

    for id in ["a", "salty"] {
        fleet.write(&format!("out/{id}/config"), "password formerXyZZy\n");
        let report = hiding(
            &fleet,
            MASTER,
            &format!("exec -t 60 {id} state.apply uses pillar='{{given: argXyZZyvalue}}'"),
        );
        assert!(report.contains(&format!("+password {MASK}")) && report.contains("Failed:    2"), "{report}");
        assert_states_had_real_values(&fleet, id);
        hiding(&fleet, MASTER, &format!("exec -t 60 {id} cmd.run 'echo {TOKEN} | tee ROOT/out/{id}/echoed'"));
        assert_eq!(fleet.read(&format!("out/{id}/echoed")), format!("{TOKEN}\n"));
        assert!(fleet.out(&format!("exec -t 60 {id} pillar.get db:token unmask=True")).contains(TOKEN));
    }
    for line in ["state.apply broken", "state.apply own", "pillar.raw", "state.show_sls uses"] {
        hiding(&fleet, MASTER, &format!("exec a {line}"));
    }
    hiding(&fleet, "a", "call state.apply uses");
    for line in ["cache.pillar a", "pillar.show_pillar a", "pillar.show_pillar_cache a", "jobs.list_jobs"] {
        hiding(&fleet, MASTER, &format!("run {line}"));
    }
    assert!(fleet.out("run pillar.show_pillar a unmask=True").contains(TOKEN));
    assert_eq!(fleet.out(&format!("exec --preview-target -I db:token:{TOKEN}")), "- a\n- salty\n");

    an_orchestration_passes_a_secret_on(&fleet, &gpg);
    the_mine_is_hidden_from_all_but_templates(&fleet);
    an_orchestration_reads_real_values(&fleet);
    a_reactor_gets_the_real_event_and_no_mask(&fleet);
    a_pillar_among_arguments_is_a_secret_of_its_targets(&fleet);
    a_queued_job_keeps_its_secret_over_a_restart(&mut fleet);
    a_proxy_hides_its_own(&mut fleet);
    until("the returners have written", || {
        ["events", "returns"].iter().all(|it| fleet.read(it).contains(MASK))
    });
    assert_no_file_holds_a_secret(&fleet);
}

fn a_proxy_hides_its_own(fleet: &mut Fleet) {
    let settings = format!("root_dir: ROOT/p\nmaster: 127.0.0.1\nmaster_port: {}", fleet.port);
    fleet.write("p/proxy", &format!("{settings}\nproxy: {{proxytype: dummy}}\nlog_level_logfile: trace"));
    fleet.start_as("p", "proxy --proxyid p");
    fleet.await_log("p", "Minion is ready");
    hiding(fleet, MASTER, "exec p state.apply named");
    assert!(fleet.log("p").contains(&format!("State [{MASK}]")));
}

fn an_orchestration_passes_a_secret_on(fleet: &Fleet, gpg: &Gpg) {
    let secret = gpg.encrypt("orchXyZZyvalue");
    fleet.write("salt/passed.sls", "echo {{ pillar.passed }} | tee ROOT/out/{{ grains.id }}/passed: cmd.run");
    let step = format!("[tgt: '*', sls: passed, timeout: 60, pillar: {{passed: {secret:?}}}]");
    fleet.write("salt/orch.sls", &format!("#!yaml|gpg\nstep: {{salt.state: {step}}}"));
    hiding(fleet, MASTER, "run state.orchestrate orch pillar='{given: runnerXyZZyvalue}'");
    assert_eq!(["a", "salty"].map(|id| fleet.read(&format!("out/{id}/passed"))), ["orchXyZZyvalue\n"; 2]);
}

fn the_mine_is_hidden_from_all_but_templates(fleet: &Fleet) {
    for name in ["other", "pw"] {
        fleet.out(&format!("exec a mine.send {name} mine_function=pillar.get db:token"));
    }
    fleet.out("run cache.clear_mine_func a clear_mine_func_flag=other");
    hiding(fleet, MASTER, "run mine.get a pw");
    assert!(!hiding(fleet, MASTER, "run cache.mine a").contains("other"));
    hiding(fleet, "a", "call mine.get a pw");
    hiding(fleet, "a", "call publish.runner mine.get arg='[a, pw]'");
    fleet.write(
        "salt/mined.sls",
        "echo {{ salt.mine.get('a', 'pw').a }} {{ salt.publish.runner('mine.get', ['a', 'pw']).a }} >ROOT/out/mined: cmd.run",
    );
    hiding(fleet, MASTER, "exec a state.apply mined");
    assert_eq!(fleet.read("out/mined"), format!("{TOKEN} {TOKEN}\n"));
}

fn an_orchestration_reads_real_values(fleet: &Fleet) {
    fleet.write(
        "salt/fetching.sls",
        r#"
{% set stored = salt.saltutil.runner('cache.pillar', ['a']).a.db.token %}
{% set mined = salt.saltutil.runner('mine.get', ['a', 'pw']).a %}
{% set ours = salt.saltutil.cmd('a', 'cmd.run', ['cat ROOT/out/a/passed']).a.ret %}
{% set theirs = salt.saltutil.runner('salt.execute', ['salty', 'cmd.run', ['cat ROOT/out/salty/echoed'], 60]).salty %}
cmd.run:
  salt.function: [tgt: a, arg: ['echo {{ stored }} {{ mined }} {{ ours }} {{ theirs }} | tee ROOT/out/fetched']]
nested:
  salt.state: [tgt: a, sls: passed, pillar: {passed: plain, given: {{ 'nestedXy' ~ 'ZZy' }} }]
"#,
    );
    hiding(fleet, MASTER, "run state.orchestrate fetching");
    assert_eq!(fleet.read("out/fetched"), format!("{TOKEN} {TOKEN} orchXyZZyvalue {TOKEN}\n"));
    assert!(fleet.out("run cache.pillar a unmask=True").contains(TOKEN));
}

fn a_reactor_gets_the_real_event_and_no_mask(fleet: &Fleet) {
    fleet.write(
        "salt/reaction.sls",
        "write: {local.cmd.run: [tgt: a, arg: ['echo \"{{ data.data.v }}\" >ROOT/out/{{ tag[3:] }}']]}",
    );
    fleet.out(&format!("exec a event.send my/daemon v={TOKEN}"));
    fleet.out(&format!("exec -t 60 salty event.send my/stock v={TOKEN}"));
    fleet.out(&format!("run event.send my/runner '{{data: {{v: {TOKEN}}}}}'"));
    for name in ["daemon", "stock", "runner"] {
        until("the reaction has run", || fleet.read(&format!("out/{name}")) == format!("{TOKEN}\n"));
    }
    fleet.out(&format!("exec a event.send my/masked v=x{MASK}"));
    fleet.await_log(MASTER, "in place of a secret of the event");
    let refused = fleet.run(&format!("exec '{MASK}' test.ping"));
    assert!(refused.code != 0 && refused.errors.contains("the mask of a secret"), "{refused:?}");
}

fn a_pillar_among_arguments_is_a_secret_of_its_targets(fleet: &Fleet) {
    hiding(fleet, MASTER, "run salt.execute a test.arg kwarg='{pillar: {given: kwargXyZZy}}'");
    hiding(fleet, MASTER, r#"run salt.execute a test.arg arg='["pillar={given: wordXyZZy}"]'"#);
    hiding(fleet, MASTER, "exec a test.arg job_kwargs='{pillar: {given: laterXyZZy}}'");
    hiding(fleet, MASTER, "exec a test.arg pillar='{given: changeme}'");
    assert!(fleet.out("exec -t 60 salty test.echo changeme").contains("changeme"));
}

fn a_queued_job_keeps_its_secret_over_a_restart(fleet: &mut Fleet) {
    fleet.write("salt/queued.sls", "ROOT/out/queued: {file.managed: [contents_pillar: given]}");
    fleet.stop("a", Signal::TERM);
    until("the master misses it", || !fleet.out("run manage.present").contains("- a\n"));
    fleet.salt_async("a state.apply queued pillar='{given: queuedXyZZyvalue}' --queue-for 1h");
    fleet.stop(MASTER, Signal::KILL);
    assert_no_file_holds_a_secret(fleet);
    fleet.start_master();
    assert_eq!(fleet.out(&format!("exec --preview-target -I db:token:{TOKEN}")), "- a\n- salty\n");
    fleet.start("a");
    until("the job has run", || fleet.read("out/queued") == "queuedXyZZyvalue\n");
}

#[test]
fn a_job_whose_key_is_lost_fails_and_does_not_run_with_masks() {
    let mut fleet = Fleet::new("auto_accept: True\nsecret_pillar_keys: [given]");
    fleet.add(&[("a", "")]);
    fleet.stop("a", Signal::TERM);
    until("the master misses it", || !fleet.out("run manage.present").contains("- a\n"));
    let jid = fleet.salt_async("a pillar.items pillar='{given: lost-value}' --queue-for 1h");
    fleet.stop(MASTER, Signal::TERM);
    std::fs::remove_file(fleet.path("master/etc/salt/pki/master/secrets.key")).unwrap();
    fleet.start_master();
    fleet.start("a");
    until("it has failed", || {
        fleet.run(&format!("run jobs.lookup_jid {jid}")).out.contains("pillar.items was not run")
    });
}

#[test]
fn a_minion_with_no_master_shows_and_logs_no_secret() {
    let fleet = Fleet::empty();
    let _gpg = write_site(&fleet);
    let roots = "file_client: local\nfile_roots: {base: [ROOT/salt]}\npillar_roots: {base: [ROOT/pillar]}";
    fleet.configure_minion("a", &format!("id: a\n{roots}\n{SETTINGS}"));
    for line in
        ["state.apply uses", "state.apply broken", "state.apply own --metadata", "state.apply uses --slowest"]
    {
        hiding(&fleet, "a", &format!("call {line}"));
    }
    assert_states_had_real_values(&fleet, "a");
    assert!(hiding(&fleet, "a", "call pillar.raw").contains("plain-user"));
    assert!(fleet.run_on("a", "call pillar.get whole unmask=True", "").out.contains("fileXyZZyvalue"));
    assert!(fleet.run_on("a", "call config.get whole unmask=True", "").out.contains("fileXyZZyvalue"));
    assert!(
        hiding(&fleet, "a", "call pillar.get whole --out=newline_values_only").contains("add unmask=True")
    );

    let phrase = ["longXyZZy"; 12].join(" ");
    fleet.write("out/folded", "old\n");
    fleet
        .write("salt/folded.sls", "ROOT/out/folded: {file.serialize: [dataset: {key: {{ pillar.given }} }]}");
    let folded = fleet.run_on("a", &format!("call state.apply folded pillar='{{given: {phrase}}}'"), "");
    assert_is_clean("a folded secret", folded.out.as_bytes());
    assert_eq!(fleet.read("out/folded").matches("longXyZZy").count(), 12);

    // Neither of these values is marked.
    fleet.write("out/quiet", "old\n");
    fleet.write(
        "pillar/quiet/quiet.sls",
        "ROOT/out/quiet: {file.managed: [contents: unmarkedXyZZy, show_changes: False]}\n\
         command: {cmd.run: [names: [cat ROOT/out/quiet; false, echo namedXyZZy], no_log: True]}",
    );
    let quiet = hiding(&fleet, "a", "call --file-root ROOT/pillar/quiet state.apply quiet");
    assert!(quiet.contains("<show_changes=False>") && quiet.contains(&format!("Name: {MASK}(2)")), "{quiet}");

    fleet.write("pillar/listed.sls", "given: brokenXyZZy: x");
    let broken = hiding(&fleet, "a", "call pillar.items");
    assert!(broken.contains("| given: ...") && !broken.contains("from listed.sls"), "{broken}");
    assert!(fleet.run_on("a", "call pillar.items", "").out.contains("Rendering SLS 'listed' failed"));
    assert_no_file_holds_a_secret(&fleet);
}
