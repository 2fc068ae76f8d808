//! Against a server that is not ours: Debian's `netconfd`, behind OpenSSH.

use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use brine_netconf::framing::Framing;
use brine_netconf::{Dialect, Document, Element, Error, Login, Session, Upload, upload};

/// The test starts itself again inside the sandbox.
#[test]
fn framing_locks_commits_logins_and_copies() {
    if env::var_os("IN_SANDBOX").is_some() {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let all = async {
            locks_and_commits().await;
            logins().await;
            copies().await;
        };
        return runtime
            .block_on(async { tokio::time::timeout(Duration::from_secs(200), all).await })
            .unwrap();
    }
    let project = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let is_root = Command::new("id").arg("-u").output().unwrap().stdout == b"0\n";
    let run = Command::new(if is_root { "env" } else { "sudo" })
        .arg(format!("CACHE={}/.cache/brine", env::var("HOME").unwrap()))
        .args([project.join("scripts/sandbox"), project.join("tests/fixtures/with-netconfd")])
        .arg(env::current_exe().unwrap())
        .arg("netconfd::")
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&[run.stdout, run.stderr].concat()).into_owned();
    assert!(run.status.success() && printed.contains(" 1 passed"), "{printed}");
}

fn root() -> Login {
    let (host, user, key_files) = ("127.0.0.1".into(), "root".into(), vec!["/srv/ssh/key".into()]);
    Login { host, port: 8830, user, password: None, key_files, known_hosts: None }
}

fn on_candidate(operation: &str) -> Element {
    Element::new(operation).child(Element::new("target").flag("candidate"))
}

fn verdict(reply: &Document) -> &str {
    let error = reply.root().descendants("error-tag").next().map(|tag| tag.text().trim());
    error.unwrap_or_else(|| reply.root().children().next().unwrap().name())
}

/// Many packets and chunks long, and longer than the window.
async fn describe_ports(session: &mut Session, description: &str) {
    let port = |number| {
        let kind = Element::new("type").attribute("xmlns:t", "urn:ietf:params:xml:ns:yang:iana-if-type");
        let port =
            Element::new("interface").leaf("name", format!("eth{number}")).leaf("description", description);
        port.child(kind.text("t:ethernetCsmacd"))
    };
    let ports = Element::new("interfaces").attribute("xmlns", "urn:ietf:params:xml:ns:yang:ietf-interfaces");
    let config = Element::new("config").child((0..300).map(port).fold(ports, Element::child));
    assert_eq!(verdict(&session.call(on_candidate("edit-config").child(config)).await.unwrap()), "ok");
}

async fn descriptions(session: &mut Session, source: &str) -> Vec<String> {
    let reply =
        session.call(Element::new("get-config").child(Element::new("source").flag(source))).await.unwrap();
    reply.root().descendants("description").map(|node| node.text().trim().into()).collect()
}

async fn locks_and_commits() {
    let mut new = Session::open(&root(), Dialect::STANDARD).await.unwrap();
    let mut old =
        Session::open(&root(), Dialect { offers_chunks: false, ..Dialect::STANDARD }).await.unwrap();
    assert_eq!((new.framing(), old.framing()), (Framing::Chunked, Framing::Delimited));

    for round in ["first", "second"] {
        let description = format!("{round} <&> ]]>]]> ## {}", "x".repeat(900));
        assert_eq!(verdict(&new.call(on_candidate("lock")).await.unwrap()), "ok");
        assert_eq!(verdict(&old.call(on_candidate("lock")).await.unwrap()), "lock-denied");
        describe_ports(&mut new, &description).await;
        assert!(!descriptions(&mut old, "running").await.contains(&description));
        assert_eq!(verdict(&new.call(Element::new("commit")).await.unwrap()), "ok");
        assert_eq!(verdict(&new.call(on_candidate("unlock")).await.unwrap()), "ok");
        assert_eq!(descriptions(&mut old, "running").await, vec![description; 300]);
        (new, old) = (old, new);
    }

    assert_eq!(verdict(&new.call(on_candidate("lock")).await.unwrap()), "ok");
    describe_ports(&mut new, "dropped with the session").await;
    drop(new);
    while verdict(&old.call(on_candidate("lock")).await.unwrap()) != "ok" {}
    assert_eq!(descriptions(&mut old, "candidate").await, descriptions(&mut old, "running").await);
}

async fn logins() {
    let open = async |login| Session::open(&login, Dialect::STANDARD).await.map(drop);
    let locked = |password: &str| Login {
        key_files: vec!["/srv/ssh/rsa".into()],
        password: Some(password.into()),
        ..root()
    };
    assert_eq!(open(locked("open sesame")).await, Ok(()));
    let Err(Error::Login(cause)) = open(locked("open barley")).await else {
        panic!("a wrong passphrase passed")
    };
    assert!(cause.contains("/srv/ssh/rsa cannot be read") && !cause.contains("barley"), "{cause}");

    let knowing = |host: &str, key| {
        fs::write("/srv/known", format!("{host} {}", fs::read_to_string(key).unwrap())).unwrap();
        Login { known_hosts: Some("/srv/known".into()), ..root() }
    };
    assert_eq!(open(knowing("[127.0.0.1]:8830", "/srv/ssh/host.pub")).await, Ok(()));
    for (host, key, verdict) in [
        ("[127.0.0.1]:8830", "/srv/ssh/rsa.pub", "differs from"),
        ("other", "/srv/ssh/host.pub", "is not in"),
    ] {
        let outcome = open(knowing(host, key)).await;
        assert!(matches!(&outcome, Err(Error::HostKey(cause)) if cause.contains(verdict)), "{outcome:?}");
    }
}

async fn copies() {
    let bytes: Vec<u8> = (0..3_000_000u32).map(|number| (number % 251) as u8).collect();
    let send = async |destination| {
        let file =
            Upload { contents: &mut &bytes[..], length: bytes.len() as u64, name: "an image", destination };
        upload(&root(), file, &|| ()).await
    };
    for (destination, path) in [("/srv", "/srv/an image"), ("/srv/it's; $HOME", "/srv/it's; $HOME")] {
        assert_eq!(send(destination).await, Ok(()));
        assert!(fs::read(path).unwrap() == bytes);
    }
    assert_eq!(
        send("/no/where").await,
        Err(Error::Declined("scp: /no/where: No such file or directory\n".into()))
    );
}
