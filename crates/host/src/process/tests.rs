//! Real children, run by `/bin/sh`.

use std::time::Duration;

use brine_value::ErrorKind;

use crate::{Cancel, ChildDefaults, Command, Host, Writer};

fn run(command: Command) -> crate::Output {
    Host::default().probe(&command).unwrap()
}

/// Blocks until the process is gone or a zombie; the test hangs if it survives.
fn await_exit(pid: &str) {
    run(Command::shell("while grep -qs '^State:.[RSD]' /proc/$0/status; do sleep 0.01; done").arg(pid));
}

#[test]
fn reports_status_and_both_streams() {
    let output = run(Command::shell("echo out; echo err >&2; exit 3"));
    assert_eq!((output.code, &*output.stdout_text(), &*output.stderr_text()), (3, "out", "err"));
    assert_eq!(run(Command::shell("echo 1; echo 2 >&2; echo 3").merge_stderr()).stdout, b"1\n2\n3\n");
    assert_eq!(run(Command::shell("kill -9 $$")).code, -9);
}

#[test]
fn large_input_neither_deadlocks_nor_has_to_be_read() {
    let input = vec![b'x'; 5 << 20];
    assert!(run(Command::new("cat").stdin(input.clone())).stdout == input);
    assert!(run(Command::new("true").stdin(input)).succeeded());
    assert!(run(Command::new("cat").stdin("")).succeeded());
}

#[test]
fn the_command_overrides_the_defaults() {
    let children = ChildDefaults { cwd: Some("/usr".into()), umask: Some(0o27), ..ChildDefaults::default() };
    let host = Host { children, ..Host::default() };
    ["A", "B"].iter().for_each(|name| crate::Writer::new(&host).set_child_variable(name, Some("1")));
    let show = Command::shell("echo $(pwd) $(umask) $A $B");
    assert_eq!(host.probe(&show).unwrap().stdout_text(), "/usr 0027 1 1");
    let show = show.cwd("/").umask(0o77).env("B", "2").clean_env();
    assert_eq!(host.probe(&show).unwrap().stdout_text(), "/ 0077 2");
}

#[test]
fn another_user_keeps_none_of_our_groups() {
    let host = Host::default();
    let answer = host.probe(&Command::shell("echo $(id -un) $(id -Gn)").user("daemon").cwd("/"));
    match rustix::process::geteuid().is_root() {
        true => assert_eq!(answer.unwrap().stdout_text(), "daemon daemon"),
        false => assert_eq!(answer.unwrap_err().message(), "Cannot run '/bin/sh': Operation not permitted"),
    }
}

#[test]
fn a_timeout_ends_the_whole_group() {
    let line = "(trap '' TERM; sleep 600) & echo $!; wait";
    let output = run(Command::shell(line).timeout(Duration::from_millis(500)));
    assert!(output.timed_out);
    await_exit(&output.stdout_text());
}

#[test]
fn cancelling_wakes_the_wait() {
    let cancel = Cancel::default();
    let host = Host::new(cancel.clone());
    let waiting = std::thread::spawn(move || host.probe(&Command::new("sleep").arg("600")));
    std::thread::sleep(Duration::from_millis(50));
    cancel.cancel();
    assert_eq!(waiting.join().unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
}

#[test]
fn a_daemon_may_keep_the_pipe_and_write_to_it() {
    let directory = tempfile::tempdir().unwrap();
    let line = "(until [ -e go ]; do sleep 0.01; done; echo late; touch survived) & echo $!";
    let output = run(Command::shell(line).cwd(directory.path()).merge_stderr());
    std::fs::write(directory.path().join("go"), "").unwrap();
    await_exit(&output.stdout_text());
    assert!(directory.path().join("survived").exists());
}

#[test]
fn endless_output_meets_the_limit() {
    let error = Host::default().probe(&Command::new("cat").arg("/dev/zero")).map(drop).unwrap_err();
    assert_eq!(error.message(), "'cat' wrote more than 256 MiB");
}

#[test]
fn a_background_command_reports_its_own_id() {
    let (host, directory) = (Host::default(), tempfile::tempdir().unwrap());
    let writer = Writer::new(&host);
    let pid = writer.run_in_background(&Command::shell("echo $$ >pid").cwd(directory.path())).unwrap();
    await_exit(&pid.to_string());
    assert_eq!(std::fs::read_to_string(directory.path().join("pid")).unwrap(), format!("{pid}\n"));
    let error = writer.run_in_background(&Command::new("/no/such")).unwrap_err();
    assert_eq!(error.message(), "Cannot run '/no/such': No such file or directory");
}
