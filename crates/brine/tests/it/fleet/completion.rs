//! The completion scripts, in real bash.

use std::path::Path;
use std::process::Command;

use super::rig::{BRINE, Fleet};

/// As bash calls a completion function: the last word ends at a space, `=` or `:`.
const PRESS_TAB: &str = r#"
name=${1#X=1 } name=${name%% *}
source "share/bash-completion/completions/$name"
COMP_LINE=$1 COMP_POINT=${#1}
"$(complete -p "$name" | cut -d' ' -f5)" "$name" "${1##*[ =:]}"
echo "${COMPREPLY[*]}"
"#;

fn offers(fleet: &Fleet, line: &str) -> String {
    let path = format!("{}:/usr/bin:/bin", Path::new(BRINE).parent().unwrap().display());
    let mut bash = Command::new("bash");
    bash.args(["-c", PRESS_TAB, "bash", line]).env("PATH", path).env("SALT_CONFIG_DIR", fleet.path("master"));
    let output = bash.current_dir(fleet.path("")).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{line}");
    String::from_utf8(output.stdout).unwrap().trim_end().into()
}

#[test]
fn bash_completes_functions_arguments_ids_and_sls_names() {
    let fleet = Fleet::of(&[("web1", ""), ("web2", "")]);
    assert!(Command::new(BRINE).arg("manuals").arg(fleet.path("share")).status().unwrap().success());
    for file in
        ["salt/top.sls", "salt/app/init.sls", "salt/app/db.sls", "salt/a$(touch ran).sls", "dev/trial.sls"]
    {
        fleet.write(file, "");
    }
    fleet.write("master/roster", "host1: 127.0.0.1\n'host`touch ran`': 127.0.0.1");
    fleet.write(
        "master/etc/salt/pki/master/minions_pre/new1",
        &fleet.read("web1/etc/salt/pki/minion/minion.pub"),
    );
    fleet.write("broken/master", "[");
    let cases = [
        ("brine ca", "call"),
        ("salt w", "web1 web2"),
        ("salt -t 5 -L web1,", "web1,web1 web1,web2"),
        ("salt -N ", "second"),
        ("salt -G w", ""),
        ("salt --out=js", "json"),
        ("salt '*' --preview", "--preview-target"),
        ("salt '*' pill", "pillar."),
        ("salt -C 'web* and G@os:x' test.pin", "test.ping"),
        ("brine exec '*' state.apply ", "app app.db"),
        ("salt '*' state.apply app,app.", "app,app.db"),
        ("salt '*' state.sls saltenv=dev mods=", "trial"),
        ("salt '*' state.apply app te", "test="),
        ("salt '*' state.apply app test=T", "True"),
        ("salt '*' cmd.run ls cw", "cwd="),
        ("salt '*' state.single file.manag", "file.managed"),
        ("salt '*' state.single file.managed /x show_", "show_changes="),
        ("salt-call -c web1 state.apply app.", "app.db"),
        ("salt-call -c web1 --local --file-root dev state.apply ", "trial"),
        ("salt-run jobs.lookup_j", "jobs.lookup_jid"),
        ("salt-run state.orch app.", "app.db"),
        ("salt-key -a ", "new1"),
        ("salt-key -yd ", "new1 web1 web2"),
        ("salt-ssh ho", "host1"),
        ("X=1 salt w", "web1 web2"),
        ("salt-call -c $PWD/web1 state.apply app.", "app.db"),
        ("salt '*' state.apply app saltenv=d", "dev"),
        ("salt '*' state.test app.", "app.db"),
        ("salt '*' test.ping,test.ech", "test.ping,test.echo"),
        ("salt-run pillar.show_pillar ", "web1 web2"),
        ("salt -c broken w", ""),
        ("salt $(touch ran) `touch ran", ""),
    ];
    for (line, expected) in cases {
        assert_eq!(offers(&fleet, line), expected, "{line}");
    }
    assert!(!fleet.path("ran").exists());
}
