//! What the roots serve, and what they must not.

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;

use brine_config::{Config, Role};
use brine_roots::Roots;
use brine_runtime::FileServer;
use brine_value::{Dict, dict};
use rustix::fs::{CWD, Mode, mkfifoat};
use tempfile::TempDir;

/// Two roots for `base`, roots for any other environment, and a secret beside them.
fn serve(settings: &Dict) -> (TempDir, Roots) {
    let directory = TempDir::new().unwrap();
    let at = |path: &str| directory.path().join(path);
    for name in ["one/app/init.sls", "one/app.swp", "two/app/init.sls", "two/apple", "any/dev/a", "secret"] {
        fs::create_dir_all(at(name).parent().unwrap()).unwrap();
        fs::write(at(name), name).unwrap();
    }
    fs::create_dir(at("one/app/empty")).unwrap();
    for (link, target) in
        [("one/app/inside", "init.sls"), ("one/outside", "../secret"), ("one/app/loop", "..")]
    {
        symlink(target, at(link)).unwrap();
    }
    mkfifoat(CWD, at("one/fifo"), Mode::RUSR).unwrap();
    UnixListener::bind(at("one/socket")).unwrap();
    let roots = dict! { "base" => vec![at("one"), at("tw*")], "__env__" => vec![at("any/__env__")] };
    settings.insert("file_roots", roots);
    let roots = Roots::files(&Config::from_settings(Role::Master, settings).unwrap());
    (directory, roots)
}

fn text(roots: &Roots, saltenv: &str, path: &str) -> Option<String> {
    roots.fetch(saltenv, path).unwrap().map(|file| fs::read_to_string(file.local_path).unwrap())
}

#[test]
fn the_first_root_that_has_a_file_serves_it() {
    let (_directory, roots) = serve(&Dict::new());
    assert_eq!(text(&roots, "base", "app/./x/..//init.sls").unwrap(), "one/app/init.sls");
    assert_eq!(text(&roots, "base", "apple").unwrap(), "two/apple");
    assert_eq!(text(&roots, "dev", "a").unwrap(), "any/dev/a");
}

#[test]
fn no_path_or_environment_leaves_the_roots_or_reaches_a_special_file() {
    let (directory, roots) = serve(&Dict::new());
    let (absolute, long) = (directory.path().join("secret").display().to_string(), "a".repeat(5000));
    for path in [
        "../secret",
        "app/../../secret",
        "app/loop/../secret",
        &absolute,
        "apple\0",
        "fifo",
        "socket",
        "app",
        "",
        &long,
    ] {
        assert_eq!(text(&roots, "base", path), None, "{path}");
    }
    for saltenv in ["..", "dev/../..", "", "/", "dev\0"] {
        assert_eq!(text(&roots, saltenv, "secret"), None, "{saltenv}");
        assert!(roots.list(saltenv, "").unwrap().files.is_empty(), "{saltenv}");
    }
    assert!(roots.list("base", "../").unwrap().files.is_empty());
}

#[test]
fn a_link_out_of_a_root_is_followed_only_when_the_setting_allows() {
    let (_directory, roots) = serve(&Dict::new());
    assert_eq!(text(&roots, "base", "outside").unwrap(), "secret");
    let (_directory, roots) = serve(&dict! { "fileserver_followsymlinks" => false });
    assert_eq!(text(&roots, "base", "outside"), None);
    assert_eq!(text(&roots, "base", "app/inside").unwrap(), "one/app/init.sls");
}

#[test]
fn a_listing_joins_the_roots_and_stops_at_loops() {
    let (_directory, roots) = serve(&Dict::new());
    let all = roots.list("base", "").unwrap();
    assert_eq!(all.files, ["app.swp", "app/init.sls", "app/inside", "apple", "outside"]);
    assert_eq!(all.directories, ["app", "app/empty", "app/loop"]);
    assert_eq!(all.empty_directories, ["app/empty"]);
    assert_eq!(all.symlinks, [("app/inside".into(), "init.sls".into()), ("app/loop".into(), "..".into())]);
    assert_eq!(roots.list("base", "app/ini").unwrap().files, ["app/init.sls"]);
}

#[test]
fn ignored_files_are_neither_listed_nor_served() {
    let settings = dict! {
        "file_ignore_glob" => "*.swp",
        "file_ignore_regex" => vec!["^apple$"],
        "fileserver_ignoresymlinks" => true,
    };
    let (_directory, roots) = serve(&settings);
    assert_eq!(roots.list("base", "").unwrap().files, ["app/init.sls"]);
    assert_eq!((text(&roots, "base", "app.swp"), text(&roots, "base", "apple")), (None, None));

    let (_directory, roots) = serve(&dict! { "file_ignore_regex" => "(" });
    assert!(roots.fetch("base", "apple").unwrap_err().message().contains("file_ignore_regex"));
}
