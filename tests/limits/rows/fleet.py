"""A master and its minion, by their commands."""

import subprocess
import sys
from pathlib import Path
from signal import SIGCONT, SIGSTOP

from ..box import Box, Outcome, equal, until
from ..trial import at_once, lasting, trial


def on_minion(box: Box, template: str) -> Outcome:
    return box.salt("slsutil.renderer", box.write("template", template), "default_renderer=jinja")


@trial("One job, return", seconds=30, mib=1024)
def large_returns(box: Box, size: int, *_: int) -> None:
    def returning(length: int) -> Outcome:
        return box.salt("file.read", box.write("large", "x" * length), "--out=quiet")

    box.fleet()
    returning(size - 10_000).works()
    box.salt("file.read", box.write("large", "x" * size)).refused(f"limit of {size}")
    box.write_all({"pillar/top.sls": "base: {'*': [a]}", "pillar/a.sls": f"a: {{{{ 'x' * {size} }}}}"})
    box.salt("pillar.items").says(f"limit of {size}")


@trial("A minion id or")
def long_names(box: Box, length: int) -> None:
    box.master()
    box.run("call", "--id", "x" * length, "cp.list_master").works()
    box.run("call", "--id", "x" * (length + 1), "cp.list_master").refused(f"{length} bytes")
    box.run("call", "pillar.items", f"pillarenv={'x' * (length + 1)}").refused(f"{length} bytes")


@trial("A path on the file server")
def long_path(box: Box, length: int) -> None:
    box.fleet().salt("cp.get_file_str", f"salt://{'d/' * (length // 2)}a").says("false")


@trial("Links followed in a git")
def git_links(box: Box, links: int) -> None:
    folder = Path(box.write("repository/0", "text")).parent
    for n in range(links + 1):
        (folder / str(n + 1)).symlink_to(str(n))
    commit = (
        "git init -qb master && git add . && git -c user.name=a -c user.email=a@example.test commit -qm a"
    )
    subprocess.check_call(commit, shell=True, cwd=folder)
    box.set("master", fileserver_backend=["gitfs"], gitfs_remotes=[f"file://{folder}"]).master()
    box.run("run", "fileserver.update").works()
    box.run("call", "cp.get_file_str", f"salt://{links}").says("text")
    box.run("call", "cp.get_file_str", f"salt://{links + 1}").says("False")


@trial("Cached pillars of one")
def cached_pillars(box: Box, most: int) -> None:
    counted = "{% do salt['file.append']('/srv/renders', 'x') %}"
    box.write_all({"pillar/top.sls": "base: {'*': [a]}", "pillar/a.sls": counted, "/srv/renders": ""})
    box.set("master", pillar_cache=True, pillar_roots={"__env__": ["/srv/trial/pillar"]}).fleet()
    box.write("pillar/top.sls", "{{ saltenv }}: {'*': [a]}")

    def renders_for(number: int) -> int:
        before = Path("/srv/renders").read_text().count("x")
        box.salt("pillar.items", f"pillarenv=e{number}").works()
        return Path("/srv/renders").read_text().count("x") - before

    equal([renders_for(n) for n in range(most + 1)], [1] * (most + 1))
    equal([renders_for(1), renders_for(0)], [0, 1])


@trial("Holding a job")
def long_queue(box: Box) -> None:
    box.fleet().salt("--async", "--queue-for=365d", "test.ping").works()
    box.salt("--async", "--queue-for=366d", "test.ping").refused("a year")


@trial("Rendering one pillar")
def stuck_pillar(box: Box, seconds: int) -> None:
    box.fleet().write_all(
        {"pillar/top.sls": "base: {slow: [a]}", "pillar/a.sls": "{{ salt['test.sleep'](999) }}"}
    )
    with lasting(seconds):
        box.run("call", "--id", "slow", "pillar.items").says(f"{seconds} seconds")


@trial("A job waiting for the master")
def absent_master(box: Box, seconds: int) -> None:
    box.set("minion", cache_jobs=True).fleet().start_job_with_master_away("{{ salt['cp.list_master']() }}")
    with lasting(seconds):
        until("the job ends", lambda: list(Path("/var/cache/salt/minion").glob("minion_jobs/*")), 2 * seconds)


@trial("Publications of one minion", mib=400)
def large_publication(box: Box, most: int, size: int) -> None:
    box.set("master", peer={"box": ["test.*"]}).fleet()
    publish = "{{{{ salt['publish.publish']('box', 'test.arg_type', ['x' * {}]) }}}}"
    on_minion(box, publish.format(size - 1000)).works()
    on_minion(box, publish.format(size)).says(f"limit of {size}")
    for _ in range(most + 1):
        box.salt("--async", "publish.publish", "box", "test.sleep", 600, "timeout=600").works()
    until("one is refused", lambda: f"{most} publications" in box.log("master") + box.log("minion"))


@trial("Runners at work inside", seconds=20)
def many_runners(box: Box, most: int) -> None:
    with at_once(box.master(), most, most + 3) as command:
        for _ in range(most + 3):
            box.run("run", "--async", "salt.cmd", "cmd.run", command).works()


@trial("Open requests of one minion")
def many_renders(box: Box, _: int, most: int) -> None:
    with at_once(box.fleet(), most, most + 2) as command:
        pillar = f"a: '{{{{ salt.cmd.run(\"{command}\") }}}}'"
        box.write_all({"pillar/top.sls": "base: {box: [a]}", "pillar/a.sls": pillar})
        for _ in range(most + 2):
            box.salt("--async", "pillar.items").works()


@trial("Connections of one minion", seconds=30)
def many_calls(box: Box, most: int) -> None:
    steps = ["cp.list_master()", "file.append('/srv/in', 'x')", "test.sleep(999)"]
    hold = box.write("hold", "".join(f"{{% do salt.{step} %}}" for step in steps))
    box.master().write("/srv/in", "")
    box.run("call", "cp.list_master").works()
    for _ in range(most):
        box.start("call", "slsutil.renderer", hold)
    until("all are in", lambda: Path("/srv/in").read_text().count("x") == most, 200)
    box.start("minion").await_log("master", f"already has {most} connections")
    box.stop("minion")


@trial("A minion's spool", seconds=30, mib=1024)
def full_spool(box: Box, _: int, size: int) -> None:
    """With its master away, the minion's own schedule fills it."""
    large = {"function": "file.read", "args": [box.write("large", "x" * (size // 8))], "seconds": 1}
    box.set("minion", schedule={"large": large}).fleet().stop("master")
    box.await_log("minion", "spool is full", 120)


@trial("Shell completion")
def stopped_master(box: Box, seconds: int) -> None:
    box.fleet().daemons["master"].send_signal(SIGSTOP)
    with lasting(seconds):
        subprocess.run(
            [box.brine, "complete", "salt-call -c /srv/trial state.apply "], stdout=sys.stderr, check=True
        )
    box.daemons["master"].send_signal(SIGCONT)


@trial("One minion's mine", seconds=20, mib=1024)
def large_mine(box: Box, size: int) -> None:
    path = box.fleet().write("large", "x" * (size // 2))
    equal(box.salt("mine.send", "first", path, "mine_function=file.read").value(), True)
    box.salt("mine.send", "second", path, "mine_function=file.read").says(f"limit of {size}")


@trial("A file that a minion pushes", seconds=20)
def large_push(box: Box, size: int) -> None:
    box.set("master", file_recv=True).fleet()
    equal(box.salt("cp.push", box.zeros("fits", size)).value(), True)
    box.salt("cp.push", box.zeros("large", size + 1)).says("false")
    box.await_log("minion", "file_recv_max_size")
