//! The client against small servers on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use brine_http::{Options, Request, redact, send};
use brine_value::ErrorKind;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

const HELLO: &str = "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 5\r\n\r\nhello";

fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

/// Answers one request, and returns its head.
fn answer(mut stream: impl Read + Write, reply: &str) -> String {
    let lines = BufReader::new(&mut stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    stream.write_all(reply.as_bytes()).and_then(|()| stream.flush()).ok();
    head.join("\n")
}

fn serve(listener: TcpListener, replies: Vec<String>) -> JoinHandle<Vec<String>> {
    thread::spawn(move || replies.iter().map(|reply| answer(listener.accept().unwrap().0, reply)).collect())
}

fn self_signed(folder: &Path) -> Arc<ServerConfig> {
    let arguments = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out \
        cert.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -addext \
        basicConstraints=critical,CA:FALSE";
    let made =
        Command::new("openssl").args(arguments.split_whitespace()).current_dir(folder).output().unwrap();
    assert!(made.status.success());
    let certificate = CertificateDer::from_pem_file(folder.join("cert.pem")).unwrap();
    let key = PrivateKeyDer::from_pem_file(folder.join("key.pem")).unwrap();
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder =
        ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
    Arc::new(builder.with_no_client_auth().with_single_cert(vec![certificate], key).unwrap())
}

#[test]
fn a_self_signed_server_is_refused_unless_trusted_or_unchecked() {
    let folder = tempfile::tempdir().unwrap();
    let (config, (listener, address)) = (self_signed(folder.path()), listen());
    let server = thread::spawn(move || {
        for stream in listener.incoming().take(3) {
            answer(StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream.unwrap()), HELLO);
        }
    });
    let get = |options| send(&Request::new("GET", &format!("https://{address}/"), options))?.bytes();
    assert!(get(Options::default()).unwrap_err().message().contains("invalid peer certificate"));
    let ca_bundle = Some(folder.path().join("cert.pem"));
    assert_eq!(get(Options { ca_bundle, ..Options::default() }).unwrap(), b"hello");
    assert_eq!(get(Options { verify: false, ..Options::default() }).unwrap(), b"hello");
    server.join().unwrap();
}

#[test]
fn credentials_in_the_url_are_sent_and_redirects_followed() {
    let (listener, address) = listen();
    let moved = "HTTP/1.1 302 Found\r\nConnection: close\r\nLocation: /new\r\nContent-Length: 0\r\n\r\n";
    let server = serve(listener, vec![moved.into(), HELLO.into()]);
    let response =
        send(&Request::new("get", &format!("http://ann:secret@{address}/old"), Options::default()));
    assert_eq!(response.unwrap().bytes().unwrap(), b"hello");
    let heads = server.join().unwrap();
    assert!(heads[0].contains("Basic YW5uOnNlY3JldA=="));
    assert!(heads[1].starts_with("GET /new "));
}

#[test]
fn a_body_cut_short_is_an_error() {
    let (listener, address) = listen();
    let server = serve(listener, vec![HELLO.replace("Length: 5", "Length: 50")]);
    let response = send(&Request::new("GET", &format!("http://{address}/"), Options::default())).unwrap();
    assert!(response.bytes().is_err());
    server.join().unwrap();
}

#[test]
fn a_silent_server_times_out() {
    let (_listener, address) = listen();
    let options = Options { timeout: Duration::from_millis(50), ..Options::default() };
    let error = send(&Request::new("GET", &format!("http://{address}/"), options)).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Timeout);
}

#[test]
fn messages_hide_credentials() {
    assert_eq!(redact("https://ann:p@ss@example.test/a@b"), "https://<redacted>@example.test/a@b");
    assert_eq!(redact("https://example.test/a@b"), "https://example.test/a@b");
}
