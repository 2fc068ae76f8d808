//! The frame of engines, and what the webhook and the script refuse.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use rustix::process::Signal;

use super::{Bus, hear, heard, hook, shell};
use crate::fleet::rig::{Fleet, MASTER, until};

fn status(address: &str, request: &str) -> String {
    let (mut socket, mut response) = (TcpStream::connect(address).unwrap(), String::new());
    socket.write_all(request.as_bytes()).unwrap();
    socket.read_to_string(&mut response).unwrap();
    response.split(' ').nth(1).unwrap().into()
}

#[test]
fn a_webhook_starts_once_its_port_is_free_and_refuses_what_is_not_an_event() {
    let squatter = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = squatter.local_addr().unwrap();
    let webhook = format!("webhook: {{address: 127.0.0.1, port: {}}}", address.port());
    let fleet = Fleet::new(&format!("engines: [thorium, {webhook}, script: {{cmd: 'true', colour: red}}]"));
    fleet.await_log(MASTER, "Engine thorium could not be started! Brine has no engine 'thorium'");
    fleet.await_log(MASTER, "Engine script could not be started! It has no option 'colour'");
    fleet.await_log(MASTER, "Engine webhook failed, and starts again in 1 s: Cannot listen");
    drop(squatter);
    let (_bus, address) = (Bus::listen(&fleet), hook(&fleet, MASTER).replace("http://", ""));
    let _idle = TcpStream::connect(&address).unwrap();
    let endless = "POST /a HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nffffffffff\r\n";
    let endless = endless.to_owned() + &"x".repeat(2 << 20);
    let requests = [
        ("GET /a HTTP/1.1\r\n\r\n", "405"),
        ("nonsense\r\n\r\n", "400"),
        ("POST /a%0Asalt/key HTTP/1.1\r\n\r\n", "400"),
        ("POST /a HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n", "413"),
        ("POST /a HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n", "400"),
        (endless.as_str(), "413"),
        ("POST /../../key HTTP/1.1\r\nContent-Length: 7\r\n\r\n{{ 1 }}", "200"),
    ];
    for (request, expected) in requests {
        assert_eq!(status(&address, request), expected, "{request:.200}");
    }
    hear(&fleet, "salt/engines/hook/../../key", "{body: '{{ 1 }}'}");
    assert_eq!(heard(&fleet, "salt/engines/*").len(), 1);
}

#[test]
fn a_webhook_speaks_tls() {
    let webhook = "webhook: {address: 127.0.0.1, port: 0, ssl_crt: ROOT/hook.crt, ssl_key: ROOT/hook.key}";
    let fleet = Fleet::new(&format!("engines: [{webhook}]"));
    fleet.await_log(MASTER, "hook.crt");
    let subject = "-subj /CN=hook -addext subjectAltName=IP:127.0.0.1";
    shell(
        &fleet,
        &format!("openssl req -x509 -newkey ed25519 -nodes -keyout hook.key -out hook.crt {subject} 2>&-"),
    );
    let (_bus, address) = (Bus::listen(&fleet), hook(&fleet, MASTER));
    assert!(address.starts_with("https://"));
    shell(
        &fleet,
        &format!(
            "curl -sf --noproxy '*' --cacert hook.crt -H 'Expect: 100-continue' -d secret {address}/safe"
        ),
    );
    hear(&fleet, "salt/engines/hook/safe", "{body: secret}");
}

#[test]
fn a_script_fires_no_tag_of_the_master_or_of_a_minion() {
    let fleet = Fleet::new("engines: [script: {cmd: cat ROOT/lines, output: yaml, interval: 0.1}]");
    let _bus = Bus::listen(&fleet);
    fleet.await_log(MASTER, "No such file");
    fleet.write(
        "aside",
        "tag: salt/key\ntag: salt/beacon/web/load/\n[unclosed\n{tag: app/list, data: [1]}\ntag: app/last",
    );
    shell(&fleet, "mv aside lines");
    hear(&fleet, "app/last", "{}");
    fleet.await_log(MASTER, "The tag 'salt/key' is the master's own");
    assert!(["salt/key", "salt/beacon/*", "app/list"].iter().all(|tag| heard(&fleet, tag).is_empty()));
}

#[test]
fn a_script_ends_with_its_master() {
    let mut fleet =
        Fleet::new("engines: [script: {cmd: sh -c 'echo $$ >ROOT/id; echo started >&2; exec sleep 600'}]");
    fleet.await_log(MASTER, "sh printed: started");
    let command_line = format!("/proc/{}/cmdline", fleet.read("id").trim());
    fleet.stop(MASTER, Signal::TERM);
    until("the script has ended", || std::fs::read(&command_line).unwrap_or_default().is_empty());
}
