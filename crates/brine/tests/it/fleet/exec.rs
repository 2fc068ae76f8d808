//! The ways in which `salt` sends a job and prints it. The text is what Salt 3008 printed.

use rustix::process::Signal;

use super::rig::{Fleet, parse, until};

#[test]
fn a_compound_command_runs_each_function() {
    let fleet = Fleet::of(&[("a", ""), ("b", "multifunc_ordered: True")]);
    let expected = r#"{"a": {"test.ping": true, "test.echo": "x,y"}, "b": [true, "x,y"]}"#;
    assert_eq!(fleet.salt("* test.ping,test.echo , text=x,y"), parse(expected));
    assert_eq!(
        fleet.salt("b test.echo,test.echo one:two --args-separator :"),
        parse(r#"{"b": ["one", "two"]}"#)
    );
    let failed = fleet.run("exec a no.such,test.ping ,");
    assert!(failed.code == 1 && failed.out.ends_with("    test.ping:\n        True\n"), "{failed:?}");
    assert_eq!(
        [fleet.run("exec a test.ping,test.ping").code, fleet.run("exec a test.ping,test.ping ,,").code],
        [42, 42]
    );

    let parent = |line: &str| fleet.salt(line).get("b").unwrap().to_vec().unwrap().remove(0);
    let on_a_thread = parent("b cmd.run,test.ping 'echo $PPID' ,");
    assert_ne!(parent("b cmd.run,state.running 'echo $PPID' ,"), on_a_thread, "a state needs a worker");
}

#[test]
fn batches_print_and_stop_as_salt_does() {
    let mut fleet = Fleet::of(&[("a", ""), ("b", ""), ("c", "")]);
    fleet.stop("c", Signal::TERM);
    until("c is down", || fleet.out("run manage.down") == "- c\n");
    let printed = fleet.out("exec * test.ping -b 1");
    for part in [
        "Minion c did not respond. No job will be sent.\n",
        "\nExecuting run on ['a']\n\n",
        "\nExecuting run on ['b']\n\n",
        "b:\n    True\njid:\n",
    ] {
        assert!(printed.contains(part), "{printed}");
    }
    assert_eq!(fleet.salt("-L a,b test.ping -b 50%"), parse(r#"{"a": true, "b": true}"#));
    let notice = "\nNOTICE: Too many minions targeted, switching to batch execution.\n";
    assert!(fleet.out("exec * test.ping --batch-safe-limit 3").starts_with(notice));
    assert_eq!(fleet.out("exec a test.ping --batch-safe-limit 3"), "a:\n    True\n");
    assert!(fleet.out("exec * test.ping -b 1 --async").starts_with("Executed batch command with job ID: "));

    for (flag, runs) in [("--failhard", 1), ("--batch-max-failures 2", 2)] {
        fleet.write("ran", "");
        let ran = fleet.run(&format!("exec * cmd.run 'echo >> ROOT/ran; exit 3' -b 1 {flag}"));
        assert_eq!((ran.code, fleet.read("ran").lines().count()), (3, runs), "{ran:?}");
        assert_eq!(ran.out.contains("Minion did not return. [Skipped]"), runs == 1);
    }
    for mistake in ["-b 0", "-b many", "--batch-wait nan", "--queue-for soon", "-b 1 --queue-for 1h"] {
        assert_eq!(fleet.run(&format!("exec * test.ping {mistake}")).code, 64, "{mistake}");
    }

    assert_eq!(fleet.salt("* test.ping --subset 5"), parse(r#"{"a": true, "b": true}"#));
    assert_eq!(fleet.salt("* test.ping --subset 1").as_dict().unwrap().len(), 1);
    let queued = fleet.run("exec c cmd.run 'touch ROOT/later' --queue-for 10m").out;
    assert!(
        queued.starts_with("c:\n    Minion did not return. [Not connected]\n    It was last seen at 2"),
        "{queued}"
    );
    fleet.start("c");
    until("c runs the queued job", || fleet.path("later").exists());
}

#[test]
fn help_progress_and_files_take_the_place_of_returns() {
    let fleet = Fleet::of(&[("a", ""), ("b", "")]);
    let help = fleet.out("exec * -d test.echo");
    assert!(help.starts_with("test.echo:\n\n") && help.matches("test.echo:").count() == 1, "{help}");
    let progress = fleet.out("exec * test.ping --progress");
    assert!(progress.contains("# of minions returned: 2\n") && !progress.contains("True"));
    assert!(fleet.out("exec --config-dump").contains("\ninterface: 127.0.0.1\n"));
    for flag in ["", "", "--out-file-append"] {
        assert_eq!(fleet.out(&format!("exec a test.ping --out=txt --out-file ROOT/out {flag}")), "");
    }
    assert_eq!(fleet.read("out"), "a: True\na: True\n");
}
