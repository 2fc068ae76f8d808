//! The daemon, its settings, and requests that are wrong.

use std::process::Command;

use rustix::process::Signal;

use super::{API, at, local, settings};
use crate::fleet::rig::{Fleet, MASTER, finish, until};

fn output_in(fleet: &Fleet, line: &str) -> String {
    let output = Command::new("sh").args(["-ec", line]).current_dir(fleet.path("")).output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn it_serves_tls_with_its_chain_and_outlives_the_master() {
    let tls = "ssl_crt: ROOT/leaf.crt, ssl_key: ROOT/leaf.key, ssl_chain: ROOT/middle.crt, thread_pool: 9, statik: x";
    let mut fleet = Fleet::new(&settings(tls, "api_pidfile: /api.pid"));
    fleet.write("users", "ada:lovelace\n");
    let make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
    for (name, more) in [
        ("root", ""),
        ("middle", "-CA root.crt -CAkey root.key"),
        ("leaf", "-CA middle.crt -CAkey middle.key -addext subjectAltName=IP:127.0.0.1"),
    ] {
        output_in(&fleet, &format!("{make} -subj /CN={name} -keyout {name}.key -out {name}.crt {more}"));
    }
    let url = fleet.start_api().url;
    assert_eq!(fleet.read("master/api.pid"), fleet.process_id(API).to_string());
    let log = fleet.log(API);
    assert!(log.contains("'rest_cherrypy:statik' is not supported") && !log.contains("thread_pool"), "{log}");

    let curl = "curl -sSi --noproxy '*' --cacert root.crt -b jar -c jar";
    let login =
        output_in(&fleet, &format!("{curl} {url}/login -d username=ada -d password=lovelace -d eauth=file"));
    assert!(url.starts_with("https") && login.contains("SameSite=Strict; Secure"), "{login}");
    no_client_trusts_an_unknown_authority(&fleet, &url);
    let keys = format!("{curl} {url}/keys");
    fleet.stop(MASTER, Signal::TERM);
    assert!(
        output_in(&fleet, &keys).contains(r#"{"status": 503, "return": "Salt Master is not available."}"#)
    );
    fleet.start_master();
    until("the session works again", || output_in(&fleet, &keys).contains("minions_pre"));
    assert_eq!(fleet.stop(API, Signal::TERM), Some(0));
}

fn no_client_trusts_an_unknown_authority(fleet: &Fleet, url: &str) {
    let files = format!("file_client: local\nfileserver_backend: [gitfs]\ngitfs_remotes: ['{url}']");
    fleet.configure_minion("client", &format!("id: client\n{files}"));
    for (line, said) in [
        ("http.query URL verify_ssl=False", "Welcome"),
        ("http.query URL", "invalid peer certificate"),
        ("cp.get_url URL None", "invalid peer certificate"),
        ("state.single file.managed ROOT/fetched source=URL skip_verify=True", "invalid peer certificate"),
        ("cp.list_master", "certificate"),
    ] {
        let mut command = fleet.command("client", &format!("call {}", line.replace("URL", url)));
        let ran = finish(command.env("no_proxy", "*").env_remove("GIT_SSL_NO_VERIFY").spawn().unwrap());
        assert!(ran.out.contains(said) || ran.errors.contains(said), "{line}: {ran:?}");
    }
}

#[test]
fn settings_that_cannot_work_are_named() {
    let fleet = Fleet::empty();
    for (settings, words) in [
        ("", "Did not find any netapi configurations"),
        ("rest_tornado: {port: 0}", "Brine lacks 'rest_tornado'"),
        ("rest_cherrypy: {host: 127.0.0.1}", "'port' not specified"),
        ("rest_cherrypy: {host: 127.0.0.1, port: x}", "'rest_cherrypy:port' is wrong"),
        ("rest_cherrypy: {host: 127.0.0.1, port: 0}", "'ssl_crt' and 'ssl_key' are required"),
        ("rest_cherrypy: {host: 127.0.0.1, port: 0, disable_ssl: 'false'}", "expected True or False"),
        ("rest_cherrypy: {host: 127.0.0.1, port: 0, ssl_crt: ROOT/no.crt, ssl_key: ROOT/no.key}", "no.crt"),
        ("api_in_master: True", "salt-master serves the API itself"),
    ] {
        fleet.configure_master(settings);
        let ran = fleet.run("api");
        assert!(ran.code == 1 && ran.errors.contains(words), "{settings}: {ran:?}");
    }
}

#[test]
fn settings_open_and_close_routes() {
    let keys = "webhook_disable_auth: True, webhook_url: /in, stats_disable_auth: True, collect_stats: True, \
                enable_sessions: False, max_request_body_size: 200, api_acl: {users: {ada: [127.0.0.1], '*': []}}";
    let (mut fleet, http) = Fleet::with_api(keys, "");
    let (token, bob) =
        (http.token("ada", "lovelace", ""), r#""username": "bob", "password": "builder", "eauth": "file""#);
    let mut stream = http.send("GET /events", &format!("X-Auth-Token: {token}"), "");
    let headers = "Authorization: hush\nProxy-Authorization: hush\nX-Build: kept";
    assert_eq!(http.send("POST /in/ci", headers, "[1]").text(), r#"{"success": true}"#);
    let event = stream.next_event().unwrap();
    assert_eq!(at(&event, "tag").to_string(), "salt/netapi/hook/ci");
    assert!(event.to_string().contains("kept") && !event.to_string().contains("hush"), "{event}");
    let raw = r#"{"client": "ssh", "tgt": "a", "fun": "true", "raw_shell": true}"#;
    http.send("POST /", &format!("X-Auth-Token: {token}"), raw).fails(401, "Raw shell");
    http.send("POST /in/a%0Ab", "", "").fails(400, "no control character");
    http.send("POST /in", "Content-Length: 201", "").fails(413, "max_request_body_size");
    assert_eq!(
        at(&http.send("GET /stats", "", "").json(), "CherryPy Applications/Current Streams").as_int(),
        Some(1)
    );
    assert_eq!(http.send("GET /keys", &format!("Cookie: session_id={token}"), "").status, 401);
    assert_eq!(["POST /login", "POST /hook"].map(|line| http.send(line, "", "").status), [404; 2]);
    for line in ["POST /token", "POST /run", "POST /keys"] {
        http.send(line, "", &format!("{{{bob}}}")).fails(401, "Could not authenticate");
    }

    let mut restart = |settings: &str| {
        fleet.stop(API, Signal::TERM);
        fleet.configure_master(settings);
        fleet.start_api()
    };
    restart(&settings("authorized_ips: [192.0.2.1]", "")).send("GET /", "", "").fails(403, "Bad IP");
    let http = restart(
        "rest_cherrypy: {host: 127.0.0.1, port: 0, disable_ssl: True}\nnetapi_enable_clients: [wheel]",
    );
    http.send("POST /", &format!("X-Auth-Token: {token}"), &local("a", "test.ping"))
        .fails(400, "Client disabled: 'local'");
    let audit = fleet.read("master/var/log/salt/audit");
    for reason in
        ["Raw shell", "No authentication credentials", "api_acl", "authorized_ips", "Client disabled"]
    {
        assert!(
            audit.lines().any(|line| line.contains(reason) && line.contains("127.0.0.1")),
            "{reason}: {audit}"
        );
    }
}

#[test]
fn a_wrong_request_is_told_why_and_runs_nothing() {
    let (fleet, http) =
        Fleet::with_api("", "api_in_master: True\nvault: {token: s3cret}\npin: 31337\nsaltgui_motd_txt: hi");
    let ada = http.ada();
    let post = |body: &str| http.send("POST /", &ada, body);
    let ping = r#""client": "local", "tgt": "a", "fun": "test.ping""#;
    for (more, words) in [
        (r#""test": true"#, "does not support the argument 'test'"),
        (r#""jid": "1""#, "does not support the argument 'jid'"),
        (r#""timeout": -1"#, "'timeout' is wrong"),
        (r#""kwarg": [1]"#, "'kwarg' is wrong"),
        (r#""tgt": null"#, "lacks 'tgt'"),
        (r#""fun": ["a.b", "c.d"]"#, "a list in 'arg' for each"),
        (r#""client": "local_subset", "subset": 0"#, "at least 1"),
    ] {
        post(&format!(r#"[{{"client": "runner", "fun": "test.arg"}}, {{{ping}, {more}}}]"#))
            .fails(400, words);
    }
    for option in
        ["roster", "roster_file", "ssh_options", "ssh_priv", "ssh_pre_hook", "ssh_port", "ignore_host_keys"]
    {
        post(&format!(r#"{{"client": "ssh", "tgt": "a", "fun": "test.ping", "{option}": "x"}}"#))
            .fails(400, &format!("does not take '{option}'"));
    }
    let levels = (1..7).map(|level| format!(", &a{level} [{}]", format!("*a{}, ", level - 1).repeat(9)));
    let bomb = format!("[&a0 [x]{}]", levels.collect::<String>());
    http.send("POST /login", "Content-Type: text/yaml", &bomb).fails(400, "aliases expand too far");
    post(&format!(r#"{{{ping}, "arg": ["k={bomb}"]}}"#)).fails(400, "aliases expand too far");
    let merges = format!("[&a {{}}{}]", ", {<<: *a}".repeat(1000));
    http.send("POST /login", "Content-Type: text/yaml", &merges).fails(400, "aliases expand too far");
    post(&"[".repeat(100_000)).fails(400, "Invalid JSON document");
    let marking = r#"{"client": "runner", "fun": "salt.cmd", "arg": ["test.ping"]}"#;
    post(&format!("[{marking}, {}]", local("a", "test.ping!"))).fails(401, "forbidden");
    assert_eq!(http.send("GET /jobs", &ada, "").status, 200);
    assert_eq!(fleet.out("run jobs.list_jobs --out=json").trim(), "{}");
    post(&format!(r#"[{marking}, {{{ping}, "tgt_type": "none"}}]"#)).fails(400, r#""completed": [true]"#);

    let refused = http.send("GET /jobs", "Accept: application/x-yaml", "");
    assert_eq!(refused.header("content-type"), Some("application/x-yaml"));
    assert_eq!(
        refused.text(),
        "refusal: unauthenticated\nreturn: No authentication credentials given\nstatus: 401\n"
    );
    let values = post(r#"{"client": "wheel", "fun": "config.values"}"#).text();
    assert!(
        values.contains(r#""saltgui_motd_txt": "hi""#) && values.contains(r#""second": "L@b""#),
        "{values}"
    );
    assert!(!values.contains("s3cret") && values.contains(r#""pin": "**********""#), "{values}");

    let guess =
        || http.send("POST /login", "", r#"{"username": "bob", "password": "guess", "eauth": "file"}"#);
    let throttled = std::iter::repeat_with(guess).take(100).find(|response| response.status != 401).unwrap();
    assert!(throttled.status == 429 && throttled.header("retry-after").is_some(), "{throttled:?}");
}

#[test]
fn a_mangled_request_gets_an_answer_in_json() {
    let (_fleet, http) = Fleet::with_api("", "api_in_master: True");
    let (ada, mut random) = (http.ada(), fastrand::Rng::with_seed(10));
    let samples = [
        (
            "application/json",
            r#"[{"client": "local", "tgt": ["a"], "fun": ["a.b", "c.d"], "arg": [["k=1"], []]}]"#,
        ),
        (
            "text/yaml",
            "- {client: local_batch, tgt: &t a, fun: a.b, batch: 10%, timeout: 1.5, kwarg: {k: *t}}",
        ),
        (
            "application/x-www-form-urlencoded",
            "client=local_subset&subset=2&tgt=a&fun=a.b&arg=%5B1%5D&kwarg=%7B%7D",
        ),
    ];
    let pieces = ["", "é", "[", "{", "\"", "%", "&", "=", ",", "-", "*", "null", "1e999", "\0", "\n"];
    let mut statuses = std::collections::BTreeSet::new();
    for (kind, sample) in samples.into_iter().cycle().take(450) {
        let (mut body, start) = (sample.to_owned(), random.usize(..sample.len() - 3));
        body.replace_range(start..start + random.usize(..4), pieces[random.usize(..pieces.len())]);
        let response = http.send("POST /", &format!("{ada}\nContent-Type: {kind}"), &body);
        statuses.insert(response.status);
        assert!(response.json().get("return").is_some(), "{body}");
    }
    assert_eq!(
        Vec::from_iter(statuses),
        [200, 400, 401],
        "the master refuses a function whose name is not plain"
    );
}
