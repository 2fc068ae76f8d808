//! `brine lint --minions`, with the grains that a running master keeps.

use super::rig::{Fleet, parse};

#[test]
fn each_minion_is_linted_and_like_findings_are_merged() {
    let roles = [("a", "grains: {role: web}"), ("b", "grains: {role: web}"), ("c", "grains: {role: db}")];
    let fleet = Fleet::of(&roles);
    fleet.write("salt/top.sls", "base:\n  'G@role:web': [web]\n  '*': [all]\n");
    fleet.write("salt/web.sls", "nginx:\n  pkg.instaled\n");
    fleet.write("salt/all.sls", "{{ {'web': 'x'}[grains['role']] }}: test.nop\n");
    let minions_by_rule = |flag: &str| {
        let findings = parse(&fleet.run(&format!("lint {flag} --format=json")).out).get("findings").unwrap();
        let describe = |finding: &brine_value::Value| {
            ["severity", "rule", "minions"].map(|key| finding.get(key).unwrap().to_string()).join(" ")
        };
        findings.to_vec().unwrap().iter().map(describe).collect::<Vec<_>>()
    };
    assert_eq!(
        minions_by_rule("--minions"),
        ["error undefined-variable ['c']", "error unknown-function ['a', 'b']"]
    );
    assert_eq!(minions_by_rule("--minions=b"), ["error unknown-function ['b']"]);
    let none = fleet.run("lint --minions=z");
    assert!(none.code == 2 && none.errors.contains("no minion that matches 'z'"), "{none:?}");
}
