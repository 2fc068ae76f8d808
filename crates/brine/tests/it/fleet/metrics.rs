//! The master's metrics, as Prometheus reads them.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::rig::{Fleet, MASTER, until};

pub fn ask(fleet: &Fleet, request: &str) -> String {
    let log = fleet.log(MASTER);
    let address = log.split("Metrics are served on ").nth(1).unwrap().lines().next().unwrap();
    let (mut socket, mut response) = (TcpStream::connect(address).unwrap(), String::new());
    _ = socket.write_all(format!("{request} HTTP/1.1\r\nHost: master\r\n\r\n").as_bytes());
    _ = socket.read_to_string(&mut response);
    response
}

#[test]
fn the_master_counts_what_happens() {
    let mut fleet = Fleet::new(
        "auto_accept: True\nmetrics: {enabled: True, exporter: prometheus, prometheus: {port: 0}}",
    );
    fleet.add(&[("a", "")]);
    fleet.write("salt/file", "four");
    fleet.salt("a cp.cache_file salt://file");
    fleet.run("exec a test.retcode 3");
    drop(TcpStream::connect(("127.0.0.1", fleet.port)));
    until("a refusal is counted", || ask(&fleet, "GET /").contains("\nbrine_connections_refused_total 1\n"));
    let page = ask(&fleet, "GET /metrics");
    let samples = [
        "salt_master_connected_minions_count 1",
        "brine_master_accepted_minions_count 1",
        "brine_master_pending_minions_count 0",
        "salt_jobs_published_total 2",
        r#"salt_jobs_completed_total{success="true"} 1"#,
        r#"salt_jobs_completed_total{success="false"} 1"#,
        r#"salt_auth_attempts_total{result="success"} 1"#,
        r#"salt_master_requests_duration_milliseconds_bucket{cmd="_return",le="+Inf"} 2"#,
        "brine_fileserver_served_bytes_total 4",
        "brine_jobs_lost_total 0",
    ];
    for sample in samples {
        assert!(page.lines().any(|line| line == sample), "{sample} is not in {page}");
    }
    assert!(ask(&fleet, "GET /other").starts_with("HTTP/1.1 404"));
    assert!(ask(&fleet, "POST /metrics").starts_with("HTTP/1.1 405"));
    assert!(ask(&fleet, &format!("GET /{}", "x".repeat(10_000))).starts_with("HTTP/1.1 431"));
}

#[test]
fn another_exporter_is_reported_by_name() {
    assert!(
        Fleet::new("metrics: {enabled: True}").log(MASTER).contains("exporter 'otlp-http' is not supported")
    );
}
