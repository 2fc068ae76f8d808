"""A master and its minion, by their commands."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from signal import SIGCONT, SIGSTOP

from ..box import ROOT, Box, Outcome, equal, expect, until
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


def with_gitfs(box: Box) -> Box:
    subprocess.check_call(["git", "init", "-qb", "master", "repository"])
    return box.set("master", fileserver_backend=["gitfs"], gitfs_remotes=[f"file://{ROOT}/repository"])


def commit(box: Box) -> None:
    line = "git add . && git -c user.name=a -c user.email=a@example.test commit -qm a"
    subprocess.check_call(line, shell=True, cwd="repository")
    box.run("run", "fileserver.update").works()


@trial("States of the gitfs remotes", seconds=20)
def many_commits(box: Box, most: int) -> None:
    """A job begins at each of the first two commits, and reads a second file after the last."""
    steps = ["cp.get_file_str('salt://a')", "cmd.run('cat {0}')", "cp.get_url('salt://b', '{0}.read')"]
    with_gitfs(box).fleet()
    with ExitStack() as pauses:
        for n in range(most + 1):
            commit(box.write_all({"repository/a": str(n), "repository/b": str(n)}))
            equal(box.salt("cp.get_file_str", "salt://a").value(), str(n))
            if n < 2:
                os.mkfifo(pause := ROOT / f"job{n}")
                job = "".join(f"{{% do salt.{step.format(pause)} %}}" for step in steps)
                box.salt("--async", "slsutil.renderer", box.write(f"template{n}", job)).works()
                pauses.enter_context(open(pause, "w"))
    read = [ROOT / f"job{n}.read" for n in range(2)]
    until("both have read it", lambda: all(path.exists() for path in read))
    equal([path.read_text() for path in read], [str(most), "1"])


@trial("Links followed in a git")
def git_links(box: Box, links: int) -> None:
    folder = Path(box.write("repository/0", "text")).parent
    for n in range(links + 1):
        (folder / str(n + 1)).symlink_to(str(n))
    commit(with_gitfs(box).master())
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


def on_salt_link(box: Box) -> Box:
    return box.set("master", peer_run={"box": [".*"]}).set("minion", master_link="salt")


def salt_link_fleet(box: Box) -> Box:
    """The master knows the minion's connection only once it has answered a probe."""
    on_salt_link(box).fleet()
    until("the minion answers", lambda: box.salt("test.ping").status == 0)
    return box


@trial("The wait for a `publish.runner`")
def slow_runner(box: Box, seconds: int) -> None:
    salt_link_fleet(box).salt("publish.runner", "test.arg", "arg=quick").says("quick")
    with lasting(seconds):
        box.salt("publish.runner", "test.sleep", "arg=999")
    box.await_log("master", f"has not finished within {seconds} seconds", 5)


def hold_runners(box: Box, count: int, command: str) -> None:
    """Each is the request of a `salt-call`, which then stays."""
    runner = f"publish.runner('salt.cmd', ['cmd.run', '{command}'])"
    hold = box.write("calls", f"{{% do salt.{runner} %}}{{% do salt.test.sleep(999) %}}")
    on_salt_link(box).master().run("call", "cp.list_master").works()
    for _ in range(count):
        box.start("call", "slsutil.renderer", hold)


@trial("One minion's connections;", seconds=10)
def many_salt_requests(box: Box, _: int, most: int, __: int) -> None:
    with at_once(box, most, most + 3) as command:
        hold_runners(box, most + 3, command)


@trial("One minion's connections;", seconds=30)
def many_salt_connections(box: Box, most: int, *_: int) -> None:
    hold_runners(box, most + 3, "sleep 999")
    box.await_log("master", f"already has {most} connections")
    box.stop("call")


@trial("Leaving the master's")
def unanswered_question(box: Box, seconds: int) -> None:
    hang = "import time\ndef find_job(jid):\n    time.sleep(999)\n"
    box.write("salt/_modules/saltutil.py", hang)
    box.call("saltutil.sync_modules").works()
    salt_link_fleet(box).salt("--async", "test.sleep", 999).works()
    with lasting(seconds):
        box.await_log("master", f"has not answered for {seconds} seconds", seconds + 40)
    until("the minion is back", lambda: box.salt("test.ping").status == 0)


@trial("Requests for files at work", seconds=10)
def many_file_requests(box: Box, most: int) -> None:
    """Each file is too large to be copied out with another, and `git` is slow to read it."""
    texts = {str(n): str(n) * 100_000 for n in range(most + 3)}
    commit(with_gitfs(box).fleet().write_all({f"repository/{name}/f": text for name, text in texts.items()}))
    with at_once(box, most, len(texts)) as command:
        box.tool("git", f'[ "$*" != "cat-file --batch" ] || {command}; exec /usr/bin/git "$@"')
        for name in texts:
            box.salt("--async", "cp.get_url", f"salt://{name}/f", ROOT / f"got{name}").works()
    until("all have come", lambda: len(list(ROOT.glob("got*"))) == len(texts))
    equal({name: (ROOT / f"got{name}").read_text() for name in texts}, texts)


@trial("Files whose hashes the master", seconds=150)
def many_hashes(box: Box, most: int) -> None:
    """The master remembers only the hashes of files that have stood for over two seconds."""
    texts = {f"salt/{n}": str(n % 7) for n in range(most + 1000)}
    box.write_all(texts).fleet()
    time.sleep(4)
    step = "{{ name }}={{ salt.cp.get_file_str('salt://' ~ name) }} "
    listing = on_minion(box, "{% for name in salt.cp.list_master() %}" + step + "{% endfor %}").value()
    read = dict(pair.split("=") for pair in listing.split())
    expect({f"salt/{name}": text for name, text in read.items()} == texts, "some files came wrong")
