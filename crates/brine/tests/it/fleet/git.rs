//! A master's files and pillar in git.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;

use brine_text::base64;
use rustix::process::Signal;

use super::rig::{Fleet, MASTER, parse, until};

fn git(fleet: &Fleet, arguments: &str) {
    let identity = ["-c", "user.name=a", "-c", "user.email=a@example.test"];
    let mut git = Command::new("git");
    assert!(
        git.current_dir(fleet.path("repo"))
            .args(identity)
            .args(arguments.split(' '))
            .status()
            .unwrap()
            .success()
    );
}

pub fn commit(fleet: &Fleet, files: &[(&str, &str)]) {
    files.iter().for_each(|(path, text)| fleet.write(&format!("repo/{path}"), text));
    ["init -q -b master", "add -A", "commit -qm change", "update-server-info"]
        .iter()
        .for_each(|step| git(fleet, step));
}

/// A fleet whose master is stopped, to be started with the settings that are then in `git.conf`.
fn fleet_with(files: &[(&str, &str)]) -> Fleet {
    let mut fleet = Fleet::new("auto_accept: True\ninclude: git.conf");
    fleet.stop(MASTER, Signal::TERM);
    commit(&fleet, files);
    fleet
}

fn start(fleet: &mut Fleet, settings: &str) {
    fleet.write("master/git.conf", &format!("fileserver_backend: [gitfs, roots]\n{settings}"));
    fleet.start_master();
    fleet.add(&[("a", "")]);
}

fn served(fleet: &Fleet, path: &str) -> String {
    parse(&fleet.run(&format!("exec --out=json a cp.get_file_str salt://{path}")).out)
        .get("a")
        .unwrap()
        .to_string()
}

#[test]
fn a_run_sees_one_commit_and_a_failed_fetch_keeps_it() {
    let states = "touch ROOT/waiting; until test -e ROOT/go; do sleep 0.05; done: cmd.run
ROOT/out: {file.managed: [source: salt://motd]}";
    let mut fleet = fleet_with(&[("site.sls", states), ("motd", "first")]);
    start(&mut fleet, "gitfs_remotes: [ROOT/repo]\ngitfs_update_interval: 1");
    let run = fleet.command(MASTER, "exec a state.apply site").spawn().unwrap();
    until("the run has begun", || fleet.path("waiting").exists());
    commit(&fleet, &[("motd", "second")]);
    until("the master has fetched", || served(&fleet, "motd") == "second");
    fleet.write("go", "");
    assert!(run.wait_with_output().unwrap().status.success());
    assert_eq!(fleet.read("out"), "first");

    fs::rename(fleet.path("repo"), fleet.path("gone")).unwrap();
    fleet.await_log(MASTER, "Error occurred fetching gitfs remote");
    assert_eq!(served(&fleet, "motd"), "second");
}

#[test]
fn branches_with_one_last_name_do_not_collide() {
    let mut fleet = fleet_with(&[("top.sls", "{{ saltenv }}: {'*': [data]}"), ("data.sls", "from: one")]);
    git(&fleet, "branch one/site");
    commit(&fleet, &[("data.sls", "from: two")]);
    git(&fleet, "branch two/site");
    start(
        &mut fleet,
        "pillar_cache: True\ngitfs_remotes: [ROOT/repo]\next_pillar: [git: [__env__ ROOT/repo]]",
    );
    let lines = ["cp.get_file_str salt://data.sls saltenv", "pillar.get from unmask=True pillarenv"];
    std::thread::scope(|scope| {
        for (line, name) in
            lines.iter().flat_map(|line| ["one", "two", "one", "two"].map(|name| (line, name)))
        {
            let fleet = &fleet;
            scope.spawn(move || {
                let got = fleet.salt(&format!("-t 60 a {line}={name}/site")).get("a").unwrap().to_string();
                assert!(got.ends_with(name), "{line}={name}: {got}");
            });
        }
    });
}

/// Serves a repository's files on loopback to whoever gives this login, and gives the port.
fn serve_with_login(repository: PathBuf, login: &str) -> u16 {
    let (listener, wanted) = (TcpListener::bind("127.0.0.1:0").unwrap(), base64::encode(login));
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let path = head.first().and_then(|line| line.split([' ', '?']).nth(1)).unwrap_or("/");
            let (status, body) = match fs::read(repository.join(&path[1..])) {
                _ if !head.iter().any(|line| line.ends_with(&wanted)) => {
                    ("401 No\r\nWWW-Authenticate: Basic", vec![])
                }
                Ok(body) => ("200 OK", body),
                Err(_) => ("404 No", vec![]),
            };
            let head =
                format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len());
            drop(stream.write_all(&[head.into_bytes(), body].concat()));
        }
    });
    port
}

#[test]
fn a_password_reaches_the_remote_and_no_log_or_file() {
    let mut fleet =
        fleet_with(&[("motd", "private"), ("top.sls", "base: {'*': [data]}"), ("data.sls", "from: git")]);
    let host = format!("127.0.0.1:{}", serve_with_login(fleet.path("repo/.git"), "deploy:hunter$2"));
    let files =
        format!("gitfs_remotes:\n- http://{host}/: [user: deploy, password: hunter$2, insecure_auth: True]");
    let remotes = format!("{files}\n- http://deploy:hunter-wrong@{host}/other");
    start(&mut fleet, &format!("{remotes}\next_pillar: [git: ['master http://deploy:hunter%242@{host}/']]"));
    assert_eq!(served(&fleet, "motd"), "private");
    assert_eq!(fleet.salt("a pillar.get from unmask=True"), parse(r#"{"a": "git"}"#));
    fleet.await_log(MASTER, &format!("Error occurred fetching gitfs remote 'http://{host}/other'"));
    let grep = Command::new("grep")
        .args(["-r", "hunter"])
        .args(["master.log", "master/var"].map(|it| fleet.path(it)))
        .output();
    assert_eq!(String::from_utf8_lossy(&grep.unwrap().stdout), "");

    fleet.stop(MASTER, Signal::TERM);
    fleet.write("master/git.conf", &format!("fileserver_backend: [git]\n{}", files.replace("True", "False")));
    let ran = fleet.run("master");
    assert!(ran.code != 0 && ran.errors.contains("without encryption"), "{ran:?}");
}

#[test]
fn runners_list_update_lock_and_clear() {
    let mut fleet =
        fleet_with(&[("motd", "first"), ("top.sls", "base: {'*': [data]}"), ("data.sls", "from: git")]);
    git(&fleet, "branch next");
    let intervals = "gitfs_update_interval: 3600\ngit_pillar_update_interval: 3600";
    start(
        &mut fleet,
        &format!("{intervals}\ngitfs_remotes: [ROOT/repo]\next_pillar: [git: [master ROOT/repo]]"),
    );
    let run = |line: &str| parse(&fleet.out(&format!("run --out=json {line}")));
    assert_eq!(run("fileserver.envs"), parse(r#"["base", "dev", "next"]"#));
    assert_eq!(run("fileserver.envs backend=-roots"), parse(r#"["base", "next"]"#));
    assert_eq!(run("fileserver.file_list next"), parse(r#"["data.sls", "motd", "top.sls"]"#));
    assert_eq!(served(&fleet, "motd"), "first");

    commit(&fleet, &[("motd", "second"), ("data.sls", "from: {{ grains.id }}")]);
    assert!(run("fileserver.lock").get("locked").is_some());
    run("fileserver.update");
    assert_eq!(served(&fleet, "motd"), "first");
    assert!(run("fileserver.clear_lock").get("cleared").is_some());
    run("fileserver.update");
    assert_eq!(served(&fleet, "motd"), "second");
    assert!(run("fileserver.clear_cache").get("cleared").is_some());
    assert_eq!(served(&fleet, "motd"), "second");

    let update = || run("git_pillar.update").as_dict().unwrap().values()[0].to_string();
    assert_eq!([update(), update()], ["True", "None"]);
    assert_eq!(run("pillar.show_pillar a"), parse(r#"{"from": "a"}"#));
}
