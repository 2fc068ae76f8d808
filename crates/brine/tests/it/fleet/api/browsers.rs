//! What a browser does: cookies, requests for other origins' pages, and files.

use std::os::unix::fs::symlink;

use super::http::WEBSOCKET;
use super::{API, SITE};
use crate::fleet::rig::{Fleet, MASTER};

const LOGIN: &str = r#"{"username": "ada", "password": "lovelace", "eauth": "file"}"#;

#[test]
fn a_cookie_counts_only_for_the_apis_own_pages() {
    let (fleet, http) = Fleet::with_api("", "log_level_logfile: debug");
    let login = http.send("POST /login", "", LOGIN);
    let (cookie, attributes) = login.header("set-cookie").unwrap().split_once("; ").unwrap();
    assert_eq!(attributes, "Max-Age=43200; Path=/; HttpOnly; SameSite=Strict");
    let (token, own) = (login.header("x-auth-token").unwrap(), &http.url);
    for (from, is_own) in [
        (String::new(), true),
        (format!("Origin: {own}"), true),
        (format!("Referer: {own}/app"), true),
        ("Sec-Fetch-Site: same-origin\nOrigin: https://proxy.example".into(), true),
        (format!("Sec-Fetch-Site: same-site\nOrigin: {own}"), false),
        ("Sec-Fetch-Site: cross-site".into(), false),
        (format!("Origin: {own}.other.example"), false),
        ("Origin: http://127.0.0.1".into(), false),
        ("Origin: null".into(), false),
        ("Referer: http://other.example/".into(), false),
    ] {
        for (line, more, success) in
            [("POST /hook", "", 200), ("GET /events", "", 200), ("GET /ws", WEBSOCKET, 101)]
        {
            let status = |shown: String| http.send(line, &format!("{shown}\n{from}\n{more}"), "").status;
            assert_eq!(
                status(format!("Cookie: a=b; {cookie}")),
                if is_own { success } else { 401 },
                "{line} {from}"
            );
            assert_eq!(status(format!("X-Auth-Token: {token}")), success, "{line} {from}");
        }
        assert_eq!(http.send("POST /login", &from, LOGIN).header("set-cookie").is_some(), is_own, "{from}");
    }

    assert_eq!(http.send(&format!("GET /ws/{token}"), WEBSOCKET, "").status, 101);
    let mut stream = http.send("GET /events", &format!("Cookie: {cookie}"), "");
    http.send("POST /hook/ci", &format!("Cookie: {cookie}\nX-Auth-Token: {token}\nRemote-Addr: forged"), "");
    let event = stream.next_event().unwrap().to_string();
    assert!(event.contains("'Remote-Addr': '127.0.0.1'"), "{event}");
    assert!(fleet.read("master/var/log/salt/api").contains("GET /ws"));
    let logs =
        [fleet.read("master/var/log/salt/api"), fleet.read("master/var/log/salt/master"), fleet.log(MASTER)];
    for text in logs.into_iter().chain([event, fleet.log(API)]) {
        assert!(!text.contains(token) && !text.contains("lovelace"), "{text}");
    }
}

#[test]
fn files_come_only_from_beneath_their_folder() {
    let (fleet, http) = Fleet::with_api(&format!("{SITE}, root_prefix: /salt/"), "api_in_master: True");
    let large = "é".repeat(100_000);
    fleet.write("site/static/deep/a b.js", &large);
    fleet.write("site/static/.git/config", "hidden");
    symlink(fleet.path("users"), fleet.path("site/static/out")).unwrap();
    symlink("style.css", fleet.path("site/static/in.css")).unwrap();
    assert!(
        std::process::Command::new("mkfifo").arg(fleet.path("site/static/fifo")).status().unwrap().success()
    );
    let get = |path: &str, headers: &str| http.send(&format!("GET {path}"), headers, "");

    assert_eq!(get("/salt/static/deep/a%20b.js", "").text(), large);
    assert_eq!(get("/salt/static/in.css", "").text(), "p {}\n");
    let version = get("/salt/static/style.css", "").header("etag").unwrap().to_owned();
    assert_eq!(get("/salt/static/style.css", &format!("If-None-Match: {version}")).status, 304);
    assert_eq!(get("/salt/app/../../users", "").text(), "<p>app</p>\n");
    let outside = fleet.expand("ROOT/users");
    for path in [
        "../../users",
        "..%2f..%2fusers",
        "%2e%2e/index.html",
        &outside,
        "out",
        "fifo",
        "deep",
        "",
        "a%00",
        ".git/config",
    ] {
        get(&format!("/salt/static/{path}"), "").fails(404, "Nothing is served");
    }
    for path in ["/static/style.css", "/saltstatic/style.css", "/"] {
        assert_eq!(get(path, "").status, 404, "{path}");
    }
    assert!(http.send("POST /salt/login", "", LOGIN).header("set-cookie").unwrap().contains("Path=/salt;"));
}
