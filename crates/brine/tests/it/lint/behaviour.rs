//! What lint must and must not do, apart from its words.

use brine_value::{Value, traverse};

use super::Tree;

const TOP: (&str, &str) = ("top.sls", "base:\n  '*':\n    - app\n");
const MISSPELT: &str = "vim:\n  pkg.instaled\n";

fn at(value: &Value, path: &str) -> String {
    traverse::get(value, path, ":").unwrap_or_else(|| panic!("no {path} in {value}")).to_string()
}

#[test]
fn nothing_of_a_template_is_run_unless_asked() {
    let python = "def touch():\n    open('ROOT/out/python', 'w').close()\n";
    let ways = [
        "{{ salt['cmd.run']('touch ROOT/out/command') }}",
        "{{ salt.file.touch('ROOT/out/function') }}",
        "{{ salt['slsutil.renderer'](string=\"{{ salt['file.touch']('ROOT/out/nested') }}\", default_renderer='jinja') }}",
        "{{ salt['own.touch']() }}",
        "{{ salt.own.touch() }}",
    ];
    let tree = Tree::new(&[
        ("out/kept", ""),
        ("salt/_modules/own.py", python),
        ("salt/_grains/own.py", &python.replace("python", "grain")),
        ("salt/script.sls", "#!py\ndef run():\n    open('ROOT/out/renderer', 'w').close()\n    return {}\n"),
        ("salt/served.sls", "/etc/x:\n  file.managed:\n    - source: salt://x.j2\n    - template: jinja\n"),
        ("salt/x.j2", "{{ salt['cmd.run']('touch ROOT/out/template') }}"),
        ("pillar/top.sls", "base: {'*': [data]}"),
        ("pillar/data.sls", "a: {{ salt['cmd.run']('touch ROOT/out/pillar') }}"),
        (
            "etc/master",
            "file_roots: {base: [ROOT/salt]}\npillar_roots: {base: [ROOT/pillar]}\nroot_dir: ROOT/out\next_pillar:\n  - cmd_yaml: touch ROOT/out/external\n",
        ),
    ]);
    for (number, way) in ways.iter().enumerate() {
        tree.write(&format!("salt/way{number}.sls"), &format!("# {way}\nway{number}: test.nop\n"));
    }
    let made = || {
        let mut names = Vec::from_iter(
            tree.0
                .path()
                .join("out")
                .read_dir()
                .unwrap()
                .map(|it| it.unwrap().file_name().into_string().unwrap()),
        );
        names.sort();
        names.join(" ")
    };

    let findings = tree.findings("-c etc");
    assert!(
        findings.len() == ways.len() + 4 && findings.iter().all(|it| it.starts_with("note not-judged")),
        "{findings:#?}"
    );
    for line in [
        "check etc",
        "explain pillar a -c etc",
        "explain render way0 -c etc",
        "explain graph way1,script -c etc",
    ] {
        assert!(tree.run(line).code <= 2, "{line}");
    }
    assert_eq!(made(), "kept");

    assert_eq!(tree.findings("-c etc --run-commands"), [""; 0]);
    assert_eq!(made(), "command external function grain kept nested pillar python renderer template");
}

#[test]
fn a_template_makes_no_request() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = listener.local_addr().unwrap();
    let tree = Tree::new(&[
        ("a.sls", &format!("{{{{ 'http://{address}/' | http_query }}}}")),
        ("b.sls", &format!("{{{{ salt['cp.get_file_str']('http://{address}/') }}}}")),
        ("c.sls", &format!("{{{{ salt['slsutil.renderer']('http://{address}/') }}}}")),
        ("d.sls", &format!("{{{{ '127.0.0.1' | dns_check({}) }}}}", address.port())),
    ]);
    assert_eq!(tree.findings(""), ["a", "b", "c", "d"].map(|name| format!("note not-judged {name}.sls:1")));
    assert!(listener.accept().is_err());
}

#[test]
fn what_is_not_the_trees_fault_is_no_error() {
    let app = "include: [probing]\n\
               a:\n  own.present:\n    - anything: 1\n    - require: [probed]\n\
               b:\n  zfs.filesystem_present: []\n\
               c:\n  postgres_user.present: []\n\
               d:\n  junos.commit: []\n";
    let tree = Tree::new(&[
        TOP,
        ("app.sls", app),
        ("probing.sls", "{% if salt['cmd.retcode']('false') %}\nprobed: test.nop\n{% endif %}\n"),
        ("_states/mine.py", "__virtualname__ = 'own'\ndef __virtual__():\n    return __virtualname__\n"),
        ("needs_pillar.sls", "{{ pillar['users'] }}: test.nop\n"),
        ("defaults.sls", "port: 80\n"),
        ("reactor/start.sls", "go:\n  local.state.apply:\n    - tgt: {{ data['id'] }}\n"),
        ("orch/deploy.sls", "go:\n  salt.state:\n    - tgt: '*'\n    - sls: app\n"),
    ]);
    let expected =
        ["note unsupported app.sls:7", "note not-judged needs_pillar.sls:1", "note not-judged probing.sls:1"];
    assert_eq!(tree.findings("--strict"), expected);
    assert_eq!(tree.run("lint --strict").code, 0);
}

#[test]
fn comments_and_flags_silence_rules() {
    let tree = Tree::new(&[
        ("beside.sls", "a:\n  pkg.instaled  # brine: ignore[unknown-function]\n"),
        (
            "above.sls",
            "a:\n  {# brine: ignore[yaml-trap, unknown-function] #}\n  pkg.instaled\nb:\n  pkg.instaled\n",
        ),
        ("whole.sls", "\u{feff}# brine: ignore-file\r\na:\r\n  pkg.instaled"),
        ("other.sls", "a:\n  pkg.instaled  # brine: ignore[yaml-trap]\n"),
    ]);
    assert_eq!(
        tree.findings(""),
        ["error unknown-function above.sls:5", "error unknown-function other.sls:2"]
    );
    assert_eq!(tree.run("lint --ignore unknown-function").code, 0);
    assert_eq!(tree.run("lint --ignore unknown").code, 64);
}

#[test]
fn the_exit_status_tells_errors_warnings_and_trouble_apart() {
    let tree = Tree::new(&[("a.sls", "a:\n  pkg.installed:\n    - version: 1.10\n")]);
    let lines = [
        "lint",
        "lint --strict",
        "lint --sls nothing",
        "lint nowhere",
        "lint --grains nowhere",
        "lint --pillar '{'",
        "lint -c .",
    ];
    assert_eq!(lines.map(|line| tree.run(line).code), [0, 1, 1, 2, 2, 2, 2]);
    assert_eq!(tree.run("lint nowhere").err, "Cannot read nowhere: No such file or directory\n");
}

#[test]
fn files_are_judged_within_their_tree() {
    let tree = Tree::new(&[
        (".git/HEAD", ""),
        ("salt/top.sls", TOP.1),
        (
            "salt/app/init.sls",
            "{% from 'app/map.jinja' import port %}\ninclude: [other]\napp{{ port }}: test.nop\n",
        ),
        ("salt/app/map.jinja", "{% set port = pillar['port'] %}"),
        ("salt/other.sls", MISSPELT),
        ("pillar/top.sls", TOP.1),
        ("pillar/app.sls", "port: 80\nssh: 22:22\n"),
    ]);
    let (in_pillar, in_states) =
        ("warning yaml-trap pillar/app.sls:2", "error unknown-function salt/other.sls:2");
    assert_eq!(tree.findings(""), [in_pillar, in_states]);
    assert_eq!(tree.findings("salt/app/init.sls salt/app/map.jinja"), [""; 0]);
    assert_eq!(tree.findings("salt/other.sls"), [in_states]);
    tree.write("apart/a.sls", "include: [b]");
    tree.write("apart/b.sls", MISSPELT);
    assert_eq!(tree.findings("apart"), ["error unknown-function apart/b.sls:2"]);
    assert_eq!(tree.findings("pillar/app.sls"), [in_pillar]);
}

#[test]
fn grains_and_pillar_choose_the_branch() {
    let app =
        "{% if grains.os == 'Arch' and pillar.wanted %}\na:\n  test.nop:\n    - require: [b]\n{% endif %}\n";
    let tree =
        Tree::new(&[TOP, ("app.sls", app), ("arch.yaml", "os: Arch"), ("pillar.example", "wanted: {{ 1 }}")]);
    assert_eq!(tree.findings("--grains arch.yaml"), ["error missing-requisite app.sls:4"]);
    assert_eq!(tree.findings("--grains arch.yaml --pillar 'wanted: 0'"), [""; 0]);
    assert_eq!(tree.findings("--grains 'os: Debian'"), [""; 0]);
}

#[test]
fn sarif_names_rules_and_places() {
    let tree =
        Tree::new(&[TOP, ("app.sls", "include: [é x]\nvim: test.nop\n"), ("é x.sls", "vim: test.nop\n")]);
    let log = tree.json("lint --format=sarif");
    assert_eq!(at(&log, "version"), "2.1.0");
    let run = traverse::get(&log, "runs:0", ":").unwrap();
    assert_eq!(at(&run, "results:0:ruleId"), "duplicate-id");
    assert_eq!(
        at(&run, &format!("tool:driver:rules:{}:id", at(&run, "results:0:ruleIndex"))),
        "duplicate-id"
    );
    assert_eq!(at(&run, "results:0:level"), "error");
    assert_eq!(at(&run, "results:0:locations:0:physicalLocation:artifactLocation:uri"), "%C3%A9%20x.sls");
    assert_eq!(at(&run, "results:0:relatedLocations:0:physicalLocation:region:startLine"), "2");
}

#[test]
fn a_trees_text_does_not_command_the_terminal() {
    let tree = Tree::new(&[TOP, ("app.sls", "\"a\\e[2J\":\n  test.nop:\n    - require: [\"a\\e[2K\"]\n")]);
    for line in ["lint", "explain state app", "explain graph"] {
        let ran = tree.run(line);
        assert!(ran.out.contains("2J") && !(ran.out + &ran.err).contains('\u{1b}'), "{line}");
    }
}

#[test]
fn check_gives_its_verdict_as_json() {
    let tree = Tree::new(&[
        ("minion", "file_client: local\nfile_roots: {base: [ROOT/salt]}\n"),
        ("salt/a.sls", "a: test.nop\n"),
    ]);
    assert_eq!(at(&tree.json("check . --format=json"), "verdict"), "yes");
    tree.write(
        "salt/b.sls",
        "{% for module in ['zfs'] %}\nb:\n  {{ module }}.filesystem_present: []\n{% endfor %}\n",
    );
    let report = tree.json("check . --format=json");
    let found =
        ["verdict", "items:0:level", "items:0:name", "items:0:places:0:file", "items:0:places:0:line"];
    assert_eq!(
        found.map(|path| at(&report, path)),
        ["no", "lacking", "zfs.filesystem_present", "salt/b.sls", "3"]
    );
}

#[test]
fn a_slot_is_no_value_to_judge() {
    let slot = "__slot__:salt:test.echo(644)";
    let arguments = ["mode", "source", "contents", "template", "contents_pillar"]
        .map(|key| format!("    - {key}: {slot}\n"));
    let app = format!(
        "/a:\n  file.managed:\n{}b:\n  file.managed: [name: /a, mode: 600]\n\
         c:\n  module.run:\n    - name: {slot}\n  pkg.installed:\n    - pkgs: {slot}\n  service.running:\n    - enable: {slot}\n",
        arguments.concat()
    );
    assert_eq!(Tree::new(&[TOP, ("app.sls", &app)]).findings("--pillar 'a: 1'"), [""; 0]);
}

#[test]
fn check_quotes_a_row_on_nested_functions_only_where_they_are() {
    let tree = Tree::new(&[("a.sls", "/a{{ salt['pillar.get']('a') }}:\n  file.managed: []\n")]);
    let plain = tree.run("check .").out;
    assert!(
        plain.contains("Yes") && !plain.contains("module.run") && !plain.contains("state.single"),
        "{plain}"
    );
    tree.write(
        "b.sls",
        "b:\n  test.nop:\n    - a: __slot__:salt:pillar.get(a)\n  module.run:\n    - pillar.get: [a]\n",
    );
    let nested = tree.run("check .").out;
    assert!(nested.contains("--> b.sls:3") && nested.contains("--> b.sls:5"), "{nested}");
}
