//! The eauth `ldap`, against OpenLDAP's server on loopback.

use std::net::TcpStream;
use std::process::{Child, Command};

use super::super::rig::{Fleet, MASTER, until};
use super::super::stock::free_port;
use super::checked;

/// `bind_anon_dn` makes it take an empty password, as Active Directory does.
const SERVER: &str = "include HOME/etc/ldap/schema/core.schema\ninclude HOME/etc/ldap/schema/cosine.schema\n\
    include HOME/etc/ldap/schema/inetorgperson.schema\ninclude HOME/etc/ldap/schema/nis.schema\n\
    modulepath HOME/usr/lib/ldap\nmoduleload back_mdb.so\nallow bind_anon_dn\n\
    TLSCertificateFile ROOT/server.crt\nTLSCertificateKeyFile ROOT/server.key\n\
    database mdb\ndirectory ROOT\nsuffix dc=test\nrootdn cn=search,dc=test\nrootpw search-secret\n";
const PREPARATION: &str = "new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
    $new -subj /CN=authority -keyout ca.key -out ca.crt
    $new -subj /CN=server -keyout server.key -out server.crt -CA ca.crt -CAkey ca.key \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE
    slapd -T add -f slapd.conf -l directory.ldif";
const DIRECT: &str = "binddn: 'uid={{ username }},ou=People,dc=test'";
const SEARCHING: &str = "binddn: 'cn=search,dc=test'; bindpw: search-secret; filter: 'uid={{username}}'";

struct Server {
    process: Child,
    folder: Fleet,
    ports: [u16; 2],
}

impl Server {
    fn start() -> Self {
        let home = std::env::home_dir().unwrap().join(".cache/brine/slapd");
        assert!(home.exists(), "{} is missing: run scripts/unpack-package slapd", home.display());
        let (home, folder, ports) = (home.to_str().unwrap(), Fleet::empty(), [free_port(), free_port()]);
        folder.write("slapd.conf", &SERVER.replace("HOME", home));
        folder.write("directory.ldif", include_str!("directory.ldif"));
        let shell = |script: &str| {
            let mut command = Command::new("sh");
            let places = format!(
                "PATH={home}/usr/sbin:$PATH; export LD_LIBRARY_PATH=$(echo {home}/usr/lib/*-linux-*)"
            );
            command.arg("-ec").arg(format!("{places}\n{script}")).current_dir(folder.path(""));
            command
        };
        let prepared = shell(PREPARATION).output().unwrap();
        assert!(prepared.status.success(), "{prepared:?}");
        let addresses = format!("ldap://127.0.0.1:{} ldaps://127.0.0.1:{}", ports[0], ports[1]);
        let process = shell(&format!("exec slapd -d 0 -f slapd.conf -h '{addresses}'")).spawn().unwrap();
        until("slapd listens", || ports.iter().all(|&port| TcpStream::connect(("127.0.0.1", port)).is_ok()));
        Self { process, folder, ports }
    }

    /// `own` has semicolons between the settings.
    fn settings(&self, own: &str) -> String {
        let port = self.ports[usize::from(own.contains("; tls"))];
        let all = format!("server: 127.0.0.1; port: {port}; basedn: dc=test; {own}");
        all.split("; ").map(|setting| self.folder.expand(&format!("auth.ldap.{setting}\n"))).collect()
    }

    fn check(&self, settings: &str, name: &str, password: &str) -> String {
        checked(&(self.settings(settings) + "external_auth: {ldap: {}}"), "ldap", name, password)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        self.process.wait().unwrap();
    }
}

#[test]
fn a_directory_gives_users_and_their_groups() {
    let server = Server::start();
    for settings in [DIRECT, SEARCHING, "anonymous: True; filter: '(uid={{ username }})'"] {
        assert_eq!(server.check(settings, "ann", "ann-secret"), "in ops");
        assert_eq!(server.check(settings, "b,(o)*b", "bob-secret"), "in ");
        for respelled in ["Ann", "ａｎｎ"] {
            assert_eq!(server.check(settings, respelled, "ann-secret"), "ann in ops", "{settings}");
        }
        for (name, password) in
            [("ann", "wrong"), ("ann", ""), ("a*", "ann-secret"), ("ann ", "ann-secret"), ("cy", "x")]
        {
            assert_eq!(server.check(settings, name, password), "refused", "{settings}: {name}");
        }
    }
    // No entry shows a value of `name`'s own, though a search for it finds any `cn`.
    let unshown = "anonymous: True; filter: 'name={{ username }}'";
    assert_eq!(server.check(unshown, "ann", "ann-secret"), "in ops");
    assert!(server.check(unshown, "Ann", "ann-secret").contains("lower-case ASCII"));
    let active =
        format!("{SEARCHING}; activedirectory: True; accountattributename: uid; groupclass: groupOfNames");
    assert_eq!(server.check(&active, "b,(o)*b", "bob-secret"), "in admins");
    let ipa = "freeipa: True; accountattributename: member; group_filter: 'member=uid={{ username }},ou=People,dc=test'";
    assert_eq!(server.check(&format!("{SEARCHING}; {ipa}"), "ann", "ann-secret"), "in admins");

    for (settings, said) in [
        ("binddn: 'uid=ann,ou=People,dc=test'", "must hold {{ username }}"),
        ("binddn: 'uid={{ username|lower }}'", "no other Jinja"),
        ("anonymous: True; auth_by_group_membership_only: True", "auth_by_group_membership_only"),
        ("anonymous: True; filter: '(|(uid={{ username }})(cn=Bob))'", "multiple results"),
        (&SEARCHING.replace("search-secret", "wrong"), "auth.ldap.bindpw"),
    ] {
        let outcome = server.check(settings, "ann", "ann-secret");
        assert!(outcome.contains(said), "{outcome}");
    }
    certificates_are_verified(&server);
    a_master_grants_by_group(&server);
    the_api_goes_by_the_directorys_spelling(&server);
}

fn certificates_are_verified(server: &Server) {
    for way in ["tls", "starttls"] {
        let check = |more| server.check(&format!("{DIRECT}; {way}: True{more}"), "ann", "ann-secret");
        assert!(check("").contains("UnknownIssuer"), "{}", check(""));
        assert_eq!([check("; ca_file: ROOT/ca.crt"), check("; no_verify: True")], ["in ops"; 2]);
    }
}

fn a_master_grants_by_group(server: &Server) {
    let users = "external_auth: {ldap: {ops%: ['@test', {'ldap(ou=web)': ['.*']}]}}";
    let fleet = Fleet::new(&(server.settings(SEARCHING) + users));
    assert!(fleet.log(MASTER).contains("The target 'ldap(ou=web)' in external_auth is not supported"));
    assert_eq!(fleet.run("run -a ldap --username ann --password ann-secret test.arg").code, 0);
    assert!(fleet.visitor("ldap", "b,(o)*b", "bob-secret").log_in().is_err());
    assert_eq!(&*fleet.visitor("ldap", "ANN", "ann-secret").log_in().unwrap().user, "ann");
}

fn the_api_goes_by_the_directorys_spelling(server: &Server) {
    let more = "external_auth: {ldap: {'*': ['.*']}}\napi_in_master: True\n\
        rest_cherrypy: {host: 127.0.0.1, port: 0, disable_ssl: True, api_acl: {users: {ann: [], '*': ['*']}}}";
    let fleet = Fleet::new(&(server.settings(SEARCHING) + more));
    let http = fleet.await_api(MASTER);
    let log_in = |name, password| {
        http.send(
            "POST /login",
            "",
            &format!(r#"{{"eauth": "ldap", "username": "{name}", "password": "{password}"}}"#),
        )
    };
    let (right, wrong) = (log_in("Ann", "ann-secret"), log_in("Ann", "wrong"));
    assert_eq!((right.status, right.text()), (401, wrong.text()));
    assert_eq!(log_in("B,(o)*b", "bob-secret").status, 200);
}
