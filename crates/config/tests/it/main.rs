//! Loading configuration files, and what is said of settings that cannot be used.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use brine_config::{Config, Role, saltfile};
use brine_value::{Data, Dict, Result, dict};
use tempfile::TempDir;

fn tree(files: &[(&str, &str)]) -> TempDir {
    let directory = TempDir::new().unwrap();
    for (name, text) in files {
        let path = directory.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    directory
}

fn load(role: Role, files: &[(&str, &str)]) -> Result<Config> {
    Config::load(role, tree(files).path())
}

fn minion(settings: &Dict) -> Config {
    Config::from_settings(Role::Minion, settings).unwrap()
}

#[test]
fn each_role_has_its_own_defaults() {
    let (master, minion) = (load(Role::Master, &[]).unwrap(), load(Role::Minion, &[]).unwrap());
    assert_eq!(master.path("pki_dir"), PathBuf::from("/etc/salt/pki/master"));
    assert_eq!(minion.path("pki_dir"), PathBuf::from("/etc/salt/pki/minion"));
    assert_eq!((master.int("ret_port"), minion.int("ret_port")), (Some(4506), None));
    assert_eq!(master.seconds("timeout"), Some(Duration::from_secs(5)));
    assert!(!master.flag("auto_accept"));
}

#[test]
fn a_byte_order_mark_and_carriage_returns_change_nothing() {
    let config = load(Role::Minion, &[("minion", "\u{feff}id: café\r\nmaster_port: '4600'")]).unwrap();
    assert_eq!((&*config.id().unwrap(), config.int("master_port")), ("café", Some(4600)));
}

#[test]
fn mistakes_name_the_file_the_line_and_the_cause() {
    for (text, line, cause) in [
        (
            "id: a\nfile_roots: [/srv]\n",
            Some(2),
            "'file_roots' with value ['/srv'] has an invalid type of list",
        ),
        ("id: a\n\ntest: 'False'\n", Some(3), "a bool is required"),
        ("id: a\nmaster: b: c\n", Some(2), "Error parsing configuration file"),
        ("master: sdb://vault/master\n", Some(1), "sdb://"),
        ("- id\n", None, "conf should be a document"),
        ("include: x.conf\n", None, "includes itself"),
    ] {
        let error = load(Role::Minion, &[("minion.d/x.conf", text)]).unwrap_err();
        assert!(error.message().contains(cause) && error.to_string().contains("minion.d/x.conf"), "{error}");
        assert_eq!(error.places().first().map(|place| place.line), line, "{error}");
    }
}

#[test]
fn only_lacking_settings_that_differ_from_their_default_are_reported() {
    let text =
        "zmq_backlog: 5\nmine: 1\nminionfs_env: base\nreactor: []\nengines:\nminionfs_mountpoint: salt://x\n";
    let config = load(Role::Master, &[("master", text)]).unwrap();
    let [notice] = &config.notices()[..] else { panic!("{:?}", config.notices()) };
    assert!(notice.contains("'minionfs_mountpoint'") && notice.contains("master:6"), "{notice}");
    assert_eq!(config.get("mine"), Some(Data::Int(1)));
    config.check_security().unwrap();
}

#[test]
fn a_missing_protection_stops_only_the_role_that_it_protects() {
    let settings = dict! { "disable_modules" => vec!["cmd"] };
    assert!(minion(&settings).check_security().unwrap_err().message().contains("'disable_modules'"));
    Config::from_settings(Role::Master, &settings).unwrap().check_security().unwrap();
}

#[test]
fn root_dir_moves_a_path_once_and_follows_later_changes() {
    let mut config =
        minion(&dict! { "root_dir" => "/jail/", "pki_dir" => "/jail/keys", "cachedir" => "/jailbreak" });
    assert_eq!(config.path("pki_dir"), PathBuf::from("/jail/keys"));
    assert_eq!(config.path("cachedir"), PathBuf::from("/jail/jailbreak"));
    config.set("root_dir", "/other");
    config.set("log_file", "udp://127.0.0.1:514");
    assert_eq!(config.path("cachedir"), PathBuf::from("/other/jailbreak"));
    assert_eq!(config.text("log_file").as_deref(), Some("udp://127.0.0.1:514"));
}

#[test]
fn a_master_is_named_after_the_minion_on_its_machine() {
    let root = tree(&[("etc/salt/minion_id", "\u{feff}web1\n")]);
    let settings = dict! { "root_dir" => root.path() };
    assert_eq!(&*minion(&settings).id().unwrap(), "web1");
    assert_eq!(&*Config::from_settings(Role::Master, &settings).unwrap().id().unwrap(), "web1_master");
}

#[test]
fn a_saltfile_gives_each_command_its_section() {
    let directory = tree(&[("Saltfile", "salt-call: {local: true}\nsalt: 3\n")]);
    let file = directory.path().join("Saltfile");
    assert_eq!(saltfile::load("salt-call", Some(&file)).unwrap(), dict! { "local" => true });
    assert!(saltfile::load("salt-key", Some(&file)).unwrap().is_empty());
    assert!(saltfile::load("salt", Some(&file)).is_err());
    assert!(saltfile::load("salt", Some(&directory.path().join("absent"))).is_err());
}
