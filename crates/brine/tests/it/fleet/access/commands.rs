//! `salt`, `salt-run` and `salt-key` with a login, and Salt's own clients with one.

use std::os::unix::fs::PermissionsExt;

use super::super::rig::{Fleet, MASTER, Ran, parse};
use super::super::stock::Salt;
use super::{FORBIDDEN, SECRET, settings};

const CLIENT: &str = "import os, salt.auth, salt.client, salt.config, salt.runner
opts = salt.config.client_config(os.environ['SALT_CONFIG_DIR'] + '/master')
local, resolver = salt.client.LocalClient(mopts=opts), salt.auth.Resolver(opts)
login = {'eauth': 'sharedsecret', 'username': 'ann', 'password': 'wrong'}
print(bool(resolver.get_token('x')), bool(resolver.mk_token(dict(login))))
for given in login, {'token': 'x'}:
    low = {'fun': 'salt.cmd', 'arg': ['cmd.run', 'touch ROOT/escaped'], 'key': local.key, **given}
    for call in (lambda: local.cmd('web1', 'cmd.run', ['touch ROOT/escaped'], **given),
                 lambda: salt.runner.RunnerClient(opts).cmd_sync(low, timeout=30)):
        try:
            print(call())
        except Exception as error:
            print('refused' if 'Authentication' in repr(error) else repr(error))
";

fn assert_refused(ran: Ran, sentence: &str) {
    assert!(ran.code == 1 && ran.out.is_empty() && ran.errors.contains(sentence), "{ran:?}");
}

#[test]
fn the_commands_log_in() {
    let users = "ann: [{'web*': [test.ping]}, {'@test': [arg, raw_arg]}], bob: ['@key']";
    let mut fleet = Fleet::new(&(settings(users) + "token_file: ROOT/token"));
    fleet.add(&[("web1", ""), ("db1", "")]);
    let ann = format!("--auth sharedsecret --username ann --password {SECRET}");
    assert_eq!(fleet.salt(&format!("{ann} 'web*' test.ping")), parse(r#"{"web1": true}"#));
    assert_eq!(fleet.out(&format!("exec {ann} --preview-target '*'")), "- web1\n");
    assert_refused(fleet.run(&format!("exec {ann} '*' test.ping")), FORBIDDEN);
    assert_refused(
        fleet.run(&format!("exec {ann}x web1 test.ping")),
        "of type \"eauth\" occurred for user ann.",
    );
    assert_refused(fleet.run("exec -a yubico web1 test.ping"), "system \"yubico\" is not available");
    assert_refused(fleet.run(&format!("run {ann} manage.up")), "ann may not run 'manage.up'");
    assert_refused(fleet.run(&format!("key {ann}")), "ann may not run 'key.list_all'");
    assert_eq!(fleet.out(&format!("run {ann} test.arg 1 a=b")), fleet.out("run test.arg 1 a=b"));
    assert_eq!(fleet.run("exec -T web1 test.ping").code, 64);

    let ran = fleet.run_on(MASTER, "exec -a sharedsecret -T web1 test.ping", &format!("ann\n{SECRET}\n"));
    assert_eq!((ran.code, &*ran.errors), (0, "username: password: "));
    assert_eq!(fleet.path("token").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    fleet.salt("--eauth sharedsecret web1 test.ping");
    assert_refused(fleet.run("exec -a sharedsecret db1 test.ping"), FORBIDDEN);
    fleet.salt("db1 test.ping");
    fleet.write("token", "stale");
    assert_eq!(fleet.run_on(MASTER, "run -a sharedsecret test.arg", &format!("ann\n{SECRET}\n")).code, 0);

    fleet.write("client.py", CLIENT);
    let ran = fleet.run_stock(Salt::V3008, MASTER, "python ROOT/client.py");
    assert_eq!(ran.out, format!("False False\n{}", "refused\n".repeat(4)), "{ran:?}");
    assert!(!fleet.path("escaped").exists());
    keys_are_changed_by_the_master(&fleet);
}

fn keys_are_changed_by_the_master(fleet: &Fleet) {
    let bob =
        |line: &str| fleet.out(&format!("key --auth sharedsecret --username bob --password {SECRET} {line}"));
    for line in ["", "-l accepted", "-p web1", "-F", "-y -a web1"] {
        assert_eq!(bob(line), fleet.out(&format!("key {line}")), "{line}");
    }
    assert!(bob("-y -r db1 --include-accepted").ends_with("Key for minion db1 rejected.\n"));
    assert_eq!(fleet.out("key -l rejected"), "Rejected Keys:\ndb1\n");
    assert!(bob("-y -a 'db*' --include-all").ends_with("Key for minion db1 accepted.\n"));
    assert!(bob("-y -d web1").ends_with("Key for minion web1 deleted.\n"));
}
