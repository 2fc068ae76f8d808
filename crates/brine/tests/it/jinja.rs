//! Edge cases of Salt's Jinja, each with the text or the first line of the error that Salt 3008 gave.

use std::fs;
use std::path::Path;
use std::process::Command;

use brine_value::{Value, dict, json, list};

fn write(root: &Path, path: &str, text: &str) {
    let path = root.join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn to_json(value: impl Into<Value>) -> String {
    json::dump(&value.into(), &json::Style::default()).unwrap()
}

/// Renders the probe as the SLS `app.main`. A failure gives all that was printed.
fn render(probe: &Value) -> Result<Value, String> {
    let directory = tempfile::tempdir().unwrap();
    let root = directory.path();
    let roots = |name| dict! { "base" => list![root.join(name)] };
    let settings = dict! { "id" => "box", "root_dir" => root, "file_roots" => roots("salt"), "pillar_roots" => roots("pillar") };
    write(root, "minion", &to_json(settings));
    write(root, "pillar/top.sls", "base: {'*': [data]}");
    write(
        root,
        "pillar/data.sls",
        &format!("#!json\n{}", to_json(probe.get("pillar").unwrap_or(dict! {}.into()))),
    );
    write(root, "salt/app/main.sls", &probe.get("template").unwrap().to_str());
    for (name, text) in probe.get("files").iter().filter_map(Value::as_dict).flat_map(|files| files.pairs()) {
        write(root, &format!("salt/{name}"), &text.to_str());
    }
    let output = Command::new(env!("CARGO_BIN_EXE_brine"))
        .args(["call", "--local", "--out=json", "--config-dir"])
        .arg(root)
        .args(["slsutil.renderer", "salt://app/main.sls", "default_renderer=jinja", "sls=app.main"])
        .output()
        .unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    match output.status.success() {
        true => Ok(json::load(&printed).unwrap().get("local").unwrap()),
        false => Err(printed + &String::from_utf8(output.stderr).unwrap()),
    }
}

#[test]
fn templates_render_as_in_salt() {
    let probes = json::load(include_str!("jinja_probes.json")).unwrap().to_vec().unwrap();
    let differs = |probe: &Value| {
        let ours = render(probe);
        let is_same = match (&ours, probe.get("message")) {
            (Ok(text), _) => probe.get("expected").as_ref() == Some(text),
            (Err(printed), Some(message)) => printed.lines().any(|line| line.ends_with(&*message.to_str())),
            (Err(_), None) => false,
        };
        (!is_same).then(|| format!("{probe}\n  gave {ours:?}"))
    };
    let differences: Vec<_> = probes.iter().filter_map(differs).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
