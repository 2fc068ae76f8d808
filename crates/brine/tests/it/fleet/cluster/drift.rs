//! Masters with different trees.

use brine_value::Value;

use super::super::git::commit;
use super::super::metrics::ask;
use super::super::rig::{MASTER, parse, until};
use super::{Cluster, MASTERS, Server};

const SETTINGS: &str = "loop_interval: 1\nfileserver_backend: [roots, gitfs]\ngitfs_update_interval: 1\n\
    metrics: {enabled: True, exporter: prometheus, prometheus: {port: 0}}\n\
    event_return: rawfile_json\nrawfile_json.filename: ROOT/events\nevent_return_whitelist: [salt/cluster/*]\n\
    gitfs_remotes: [ROOT/repo]\next_pillar: [git: [master ROOT/repo]]";

#[test]
fn a_lasting_difference_is_reported_and_so_is_its_end() {
    let database = Server::create(5432, "");
    let url = database.url("postgres");
    let mut cluster = Cluster::configured(database, &url, ["127.0.0.1"; 3], SETTINGS);
    commit(&cluster.fleet, &[("motd", "first"), ("same", "")]);
    for node in MASTERS {
        let (fleet, file) = (&mut cluster.fleet, format!("{node}/master"));
        let own = fleet.read(&file).replace("/salt]", &format!("/{node}/salt]"));
        fleet.write(&file, &own.replace("/pillar]", &format!("/{node}/pillar]")));
        for (path, text) in [("salt/top.sls", "same"), ("salt/web.sls", "same"), ("salt/.git/index", node)] {
            fleet.write(&format!("{node}/{path}"), text);
        }
        fleet.start_as(node, "master");
    }
    MASTERS.iter().for_each(|node| cluster.fleet.await_log(node, "listening on"));
    let fleet = &cluster.fleet;
    let await_report =
        |wanted: Value| until("the runner agrees", || cluster.run("third", "fileserver.drift") == wanted);
    let await_gauge = |count| {
        until("it is counted", || {
            ask(fleet, "GET /").contains(&format!("\nbrine_cluster_drifted_trees {count}\n"))
        });
    };
    let fired = |tag: &str| fleet.read("events").matches(&format!("salt/cluster/trees/{tag}")).count();
    until("all have published", || {
        cluster.database.sql("postgres", "SELECT count(*) FROM brine.trees") == "3"
    });
    await_report(parse("{}"));

    fleet.write("second/salt/web.sls", "else");
    fleet.write("third/pillar/extra.sls", "");
    until("the fetching stops", || cluster.out("third", "run fileserver.lock").contains("locked"));
    commit(fleet, &[("motd", "second")]);
    await_report(parse(
        r#"{"file_roots:base": {"masters": [["master", "third"], ["second"]], "files": ["web.sls"]},
            "gitfs:base": {"masters": [["master", "second"], ["third"]], "files": ["motd"]},
            "pillar_roots:base": {"masters": [["master", "second"], ["third"]], "files": ["extra.sls"]}}"#,
    ));
    await_gauge(3);
    MASTERS
        .iter()
        .for_each(|node| fleet.await_log(node, "differ in file_roots:base: master, third against second"));
    until("each is fired", || fired("drift") >= 3);

    fleet.write("second/salt/web.sls", "same");
    std::fs::remove_file(fleet.path("third/pillar/extra.sls")).unwrap();
    cluster.out("third", "run fileserver.clear_lock");
    await_report(parse("{}"));
    await_gauge(0);
    fleet.await_log(MASTER, "serve the same gitfs:base again");
    let of_the_states = || fleet.read("events").matches("file_roots:base").count();
    until("each end is fired", || fired("alike") >= 3 && of_the_states() >= 2);
    assert_eq!(of_the_states(), 2);
}
