"""Configuration, targets, pillar, state runs, orchestration and lint."""

import os
from pathlib import Path

from ..box import ROOT, Box, Outcome, equal, expect
from ..trial import at_once, bound, each, lasting, trial


def configuration_files(box: Box, count: int) -> Outcome:
    return box.write_all({f"minion.d/{n}.conf": "" for n in range(count)}).call("test.ping")


bound("Configuration files", "10000 files", configuration_files, under=1)


@trial("Entries in one listing", seconds=120, mib=1024)
def wide_listing(box: Box, entries: int) -> None:
    """Links make a few thousand files into millions."""
    side = int(entries**0.5) + 1
    box.write_all({f"files/{n}": "" for n in range(side)})
    for n in range(side):
        os.symlink(ROOT / "files", ROOT / f"salt/{n}")
    box.call("cp.list_master").refused(f"more than {entries}")


def matched(box: Box, target: str) -> Outcome:
    return box.call("match.compound", target).says("true")


@trial("Nesting of a compound")
def deep_target(box: Box, levels: int) -> None:
    matched(box, "( " * (levels - 1) + "box" + " )" * (levels - 1))
    box.call("match.compound", "( " * (levels + 1) + "box" + " )" * (levels + 1)).says(f"{levels} levels")


@trial("Words in a compound", mib=512)
def doubling_nodegroups(box: Box, words: int) -> None:
    groups = {f"g{n}": f"N@g{n + 1} or N@g{n + 1}" for n in range(40)} | {"g40": "box"}
    box.set("minion", nodegroups=groups)
    matched(box, "N@g25")
    box.call("match.compound", "N@g0").says(f"{words} words")


def chain(box: Box, folder: str, length: int) -> Box:
    files = {f"{folder}/f{n}.sls": f"include: [f{n + 1}]" for n in range(length)}
    return box.write_all({**files, f"{folder}/f{length}.sls": "", f"{folder}/top.sls": "base: {'*': [f0]}"})


bound("Pillar files including", "100", lambda box, n: chain(box, "pillar", n).apply("a: test.nop"), under=1)
bound("Includes within", "500 deep", lambda box, n: chain(box, "salt", n).call("state.apply", "f0"))
bound(
    "Arguments of one",
    "1000 arguments",
    lambda box, n: box.apply(f"a: {{test: [nop, {each('k@: 1,', n - 1)}]}}"),
    under=1,
)


@trial("Running time of a tool")
def stuck_tool(box: Box, seconds: int) -> None:
    box.tool("lspci", "exec sleep 999").set("minion", enable_gpu_grains=True)
    with lasting(seconds):
        equal(box.call("grains.get", "num_gpus").value(), 0)


@trial("Pairs of states", seconds=30, mib=1200)
def every_pair(box: Box, pairs: int) -> None:
    side = int(pairs**0.5) + 1
    box.write("salt/other.sls", each("a@: test.nop\n", side))
    for requisite in ("require", "require_in"):
        states = each(f"b@: {{test.nop: [{requisite}: [sls: other]]}}\n", side)
        box.apply("include: [other]\n" + states).refused("pairs of states")


@trial("Parallel states at once", seconds=10, mib=512)
def parallel(box: Box, most: int) -> None:
    with at_once(box, most, most + 9) as command:
        box.apply(each(f"s@: {{cmd.run: [name: {command}, parallel: true]}}\n", most + 9)).works()


def orchestrate(box: Box, sls: str) -> Outcome:
    box.write("salt/main.sls", sls)
    return box.run("run", "state.orchestrate", "main")


@trial("Runners in one", seconds=10, mib=512)
def parallel_runners(box: Box, most: int) -> None:
    def runners(count: int) -> str:
        return f"a: {{salt.parallel_runners: [runners: {{{each('r@: {name: test.arg},', count)}}}]}}"

    orchestrate(box.master(), runners(most)).works()
    orchestrate(box, runners(most + 1)).refused(f"at most {most}")


@trial("Orchestrations within")
def endless_orchestration(box: Box, about: int) -> None:
    step = "a: {salt.runner: [name: state.orchestrate, mods: main]}"
    box.master().write("/srv/levels", "")
    orchestrate(box, "{% do salt['file.append']('/srv/levels', 'x') %}" + step).refused("50")
    levels = Path("/srv/levels").read_text().count("x")
    expect(abs(levels - about) <= 3, f"it went {levels} deep")


@trial("Cycles reported")
def cycles(box: Box, most: int) -> None:
    box.write(
        "salt/a.sls", each("a@: {test.nop: [require: [b@]]}\nb@: {test.nop: [require: [a@]]}\n", most + 9)
    )
    equal(box.run("lint", "salt").refused("cycle").output.count("[requisite-cycle]"), most)


@trial("Overridden values")
def long_explanations(box: Box, values: int, states: int) -> None:
    box.write_all({f"pillar/p{n}.sls": f"key: value{n}" for n in range(values + 9)})
    box.write_all({"pillar/top.sls": "base: {'*': ['p*']}", "salt/top.sls": "base: {'*': [a]}"})
    equal(box.run("explain pillar", "key").works().output.count("pillar/p"), values)
    box.write("salt/a.sls", f"s: {{test.nop: [names: [{each('n@,', states + 9)}]]}}")
    box.run("explain state", "s").works().says("and 9 more")


@trial("A file that `check` reads")
def large_template(box: Box, size: int) -> None:
    for name, length in [("small", size), ("large", size + 1)]:
        box.write(f"salt/{name}.conf", "{{ salt['win_dacl.get']() }}".ljust(length))
    report = box.run("check").says("small.conf")
    expect("large.conf" not in report.output, f"it read the large one: {report}")


@trial("An interval or splay")
def long_interval(box: Box, years: int) -> None:
    def add(days: int) -> Outcome:
        entry = ["function=test.ping", "days=1", f"splay={days * 86_400}"]
        return box.call("schedule.add", f"j{days}", *entry, "offline=True")

    add(years * 365).says("Added job")
    add(years * 365 + 1).says("must be a number from 0")


@trial("How far ahead a scheduled")
def impossible_date(box: Box, _: int) -> None:
    entries = {"never": {"function": "test.ping", "cron": "0 0 30 2 *"}}
    box.set("minion", schedule=entries).fleet()
    equal(box.salt("schedule.show_next_fire_time", "never").value().get("next_fire_time"), None)


@trial("Regular expressions in one target", seconds=10)
def many_regexes(box: Box, count: int, size: int) -> None:
    def matching(target: str) -> Outcome:
        return box.render(f"{{{{ salt['match.compound']({target}) }}}}")

    equal(matching(f"'E@a or ' * {count} ~ 'x'").errors, "")
    matching(f"'E@a or ' * {count + 1} ~ 'x'").says(f"{count} regular expressions")
    matching(f"'E@' ~ 'a' * {size + 1}").says("MiB of regular expressions")


@trial("Earlier states that `path-conflict`")
def rivals(box: Box, compared: int) -> None:
    alike = "a@: {file.managed: [name: /f, contents: same]}\n"
    box.write("salt/a.sls", each(alike, 500 * compared) + "z: {file.absent: [name: /f]}")
    box.run("lint", "salt").says("path-conflict")


@trial("Later states that one state aggregates", seconds=20)
def aggregated(box: Box, most: int) -> None:
    box.tool("apt-get", 'case "$*" in *install*) echo "$*" >>/srv/installs; exit 1; esac')
    box.set("minion", state_aggregate=True, failhard=True)
    box.apply(each("absent-@: {pkg.installed: [refresh: false]}\n", most + 9))
    equal(Path("/srv/installs").read_text().splitlines()[0].count("absent-"), most + 1)
