//! This machine's accounts, through PAM and `publisher_acl`. They exist only in a sandbox.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use brine_protocol::client;
use rustix::process::Signal;

use super::super::rig::{BRINE, Fleet, MASTER, Ran, finish};
use super::{BAD_TOKEN, FORBIDDEN};

const ACCOUNTS: &str = "groupadd brine-ops
    for name in ann bob cy locked expired blank leaving lapsing; do useradd -m $name; echo $name:pässword | chpasswd -c SHA512; done
    for name in ann locked expired blank leaving lapsing; do usermod -aG brine-ops $name; done
    passwd -l locked; chage -E 1 expired; passwd -d blank
    printf 'auth required pam_unix.so nodelay nullok\\naccount required pam_unix.so\\n' >/etc/pam.d/brine";
const SETTINGS: &str = "auto_accept: True\nauth.pam.service: brine\nsudo_acl: True
external_auth: {pam: {brine-ops%: ['test.*', '@key']}}
publisher_acl: {'b.b': [{web1: [test.ping, state.event]}, '@jobs']}";

#[test]
fn accounts_get_only_their_own_rights() {
    if !Path::new("/run/sandbox-writes").exists() {
        return again_in_sandbox("fleet::access::accounts::accounts_get_only_their_own_rights");
    }
    change_accounts(ACCOUNTS);
    let mut fleet = Fleet::new(SETTINGS);
    fleet.add(&[("web1", ""), ("db1", "")]);
    fs::copy(BRINE, fleet.path("brine")).unwrap();
    fleet.write("master/master.d/private.conf", "sharedsecret: hush");
    let modes = "chmod 755 . master master/master.d; chmod 644 master/master; chmod 600 master/master.d/*";
    assert!(Command::new("sh").args(["-ec", modes]).current_dir(fleet.path("")).status().unwrap().success());
    pam_checks_the_password_and_the_account(&fleet);
    publisher_acl_goes_by_the_socket(&fleet);
    a_saved_token_serves_every_command(&fleet);
    a_token_ends_with_its_account(&mut fleet);
}

fn change_accounts(script: &str) {
    let ran = Command::new("sh").args(["-ec", script]).output().unwrap();
    assert!(ran.status.success(), "{ran:?}");
}

fn a_token_ends_with_its_account(fleet: &mut Fleet) {
    let describe = || client::Command::DescribeSession {};
    let sessions =
        ["leaving", "lapsing"].map(|name| fleet.visitor("pam", name, "pässword").log_in().unwrap());
    change_accounts("userdel leaving; chage -E 1 lapsing");
    assert_eq!(sessions.each_ref().map(|it| fleet.bearer(it).refusal(describe())), [BAD_TOKEN; 2]);
    change_accounts("chage -E -1 lapsing");
    fleet.bearer(&fleet.visitor("pam", "lapsing", "pässword").log_in().unwrap()).ask(describe()).unwrap();

    fleet.stop(MASTER, Signal::TERM);
    fleet.configure_master(&format!("{SETTINGS}\nauth.pam.recheck: False"));
    fleet.start_master();
    fleet.bearer(&sessions[0]).ask(describe()).unwrap();
}

fn again_in_sandbox(test: &str) {
    let (sandbox, own) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/sandbox"), std::env::current_exe().unwrap());
    let mut command = Command::new(if rustix::process::geteuid().is_root() { "env" } else { "sudo" });
    command
        .args([sandbox, "--keep"])
        .arg(Path::new(BRINE).parent().unwrap())
        .arg(own)
        .args(["--exact", test]);
    let ran = finish(command.current_dir("/").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
    assert!(ran.code == 0 && ran.out.contains("1 passed"), "{}{}", ran.out, ran.errors);
}

/// A shell's line as an account. `brine` there has the master's configuration.
fn run_as(fleet: &Fleet, name: &str, line: &str) -> Ran {
    let script =
        fleet.expand(&format!("brine() {{ ROOT/brine \"$@\" -c ROOT/master; }}; cd ROOT/master; {line}"));
    let mut command = Command::new("setpriv");
    command.args(["--reset-env", "--reuid", name, "--regid", name, "--init-groups", "sh", "-c", &script]);
    finish(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
}

fn pam_checks_the_password_and_the_account(fleet: &Fleet) {
    let session = fleet.visitor("pam", "ann", "pässword").log_in().unwrap();
    assert!(session.groups.contains(&"brine-ops".into()), "{session:?}");
    assert!(fleet.visitor("pam", "ann", "password").log_in().is_err());
    for name in ["locked", "expired", "blank", "absent", "bob"] {
        assert!(fleet.visitor("pam", name, "pässword").log_in().is_err(), "{name}");
    }
    assert!(!fleet.log(MASTER).contains("PAM failed"));
}

fn publisher_acl_goes_by_the_socket(fleet: &Fleet) {
    let ran = run_as(fleet, "bob", "SUDO_USER=ann brine exec web1 test.ping");
    assert_eq!((ran.code, &*ran.out, &*ran.errors), (0, "web1:\n    True\n", ""));
    let last = fleet.audit_lines().pop().unwrap();
    assert_eq!(["user", "eauth"].map(|name| last.get(name).unwrap().to_string()), ["bob", "local"]);
    fleet.salt("db1 test.echo hush");
    let history = run_as(fleet, "bob", "brine run jobs.list_jobs");
    assert!(history.out.contains("test.ping") && !history.out.contains("hush"), "{history:?}");
    let heard = run_as(fleet, "bob", "brine run state.event 'salt/job/*/ret/*' since=1h count=1");
    assert!(heard.code == 0 && heard.out.contains("/ret/web1"), "{heard:?}");
    for (name, line, said) in [
        ("bob", "brine exec '*' test.ping", FORBIDDEN),
        ("bob", "brine run salt.cmd test.ping", "occurred for user bob."),
        ("bob", "brine key", "occurred for user bob."),
        ("cy", "brine exec web1 test.ping", "Authentication failure of type \"user\" occurred."),
    ] {
        let ran = run_as(fleet, name, line);
        assert!(ran.code == 1 && ran.errors.contains(said), "{line}: {ran:?}");
    }
    let sockets = "var/run/salt/master/master_event_pub.ipc var/run/salt/master/master_event_pull.ipc";
    let files = "var/log/salt/audit var/cache/salt/master/.root_key var/cache/salt/master/brine.sqlite3 etc/salt/pki/master/master.pem";
    let paths = format!("{sockets} {files}");
    assert!(paths.split(' ').all(|path| fleet.path(MASTER).join(path).exists()));
    assert_eq!(
        run_as(fleet, "bob", &format!("for it in {paths}; do [ -r $it -o -w $it ] && echo $it; done")).out,
        ""
    );

    let by_sudo = |line| finish(fleet.command(MASTER, line).env("SUDO_USER", "bob").spawn().unwrap()).code;
    assert_eq!(["exec web1 test.ping", "exec db1 test.ping"].map(by_sudo), [0, 1]);
}

fn a_saved_token_serves_every_command(fleet: &Fleet) {
    let ran = run_as(
        fleet,
        "ann",
        "printf '\\npässword\\n' | brine exec -a pam -T db1 test.ping && stat -c %a ~/.salt_token",
    );
    assert_eq!(ran.out, "db1:\n    True\n600\n", "{ran:?}");
    let ran = run_as(fleet, "ann", "brine exec web1 test.echo again && brine key -l accepted");
    assert_eq!(ran.out, "web1:\n    again\nAccepted Keys:\ndb1\nweb1\n", "{ran:?}");
}
