"""What the measure scripts share: timing, memory, a state tree and an sshd."""

import os
import signal
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

Figures = dict[str, float]
ROOT = Path("/srv/measure")


def write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def run(*command: object) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode:
        raise RuntimeError(
            f"{Path(str(command[0])).name} exited {done.returncode}: {(done.stdout or done.stderr)[-900:]}"
        )
    return seconds, done.stdout


def median_ms(runs: int, *command: object) -> float:
    return 1000 * statistics.median(run(*command)[0] for _ in range(runs))


def of_session(session: int, name: str) -> Iterator[str]:
    """A file in /proc, for every process in a session."""
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            if os.getsid(int(pid)) == session:
                yield Path(f"/proc/{pid}/{name}").read_text()


def pss_mib(session: int) -> float:
    rollups = (text for text in of_session(session, "smaps_rollup") if text)
    return sum(int(text.split("Pss:")[1].split()[0]) for text in rollups) / 1024


def cpu_ms(session: int) -> float:
    """User and system time, with that of the children that have ended."""
    ticks = (sum(map(int, text.rpartition(")")[2].split()[11:15])) for text in of_session(session, "stat"))
    return 1000 * sum(ticks) / os.sysconf("SC_CLK_TCK")


def state_tree(size: int) -> None:
    """`size` states: a folder for every nine templated files, each file requiring its folder."""
    write(ROOT / "salt/top.sls", "base:\n  '*':\n    - site\n")
    write(ROOT / "pillar/top.sls", "base:\n  '*':\n    - site\n")
    write(ROOT / "pillar/site.sls", "site:\n  domain: example.test\n  workers: 8\n")
    write(
        ROOT / "salt/app.conf.j2",
        "name = {{ item }}.{{ pillar['site']['domain'] }}\n"
        "workers = {{ salt['pillar.get']('site:workers') }}\n"
        + "".join(f"option{n} = value{n}\n" for n in range(20)),
    )
    write(
        ROOT / "salt/site.sls",
        f"""{{% for d in range({size // 10}) %}}
{ROOT}/out/d{{{{ d }}}}:
  file.directory:
    - makedirs: True
    - mode: '0755'
{{% for f in range(9) %}}
{ROOT}/out/d{{{{ d }}}}/f{{{{ f }}}}.conf:
  file.managed:
    - source: salt://app.conf.j2
    - template: jinja
    - user: root
    - mode: '0640'
    - context:
        item: d{{{{ d }}}}f{{{{ f }}}}
    - require:
      - file: {ROOT}/out/d{{{{ d }}}}
{{% endfor %}}
{{% endfor %}}
""",
    )


ROOTS = f"file_roots: {{base: [{ROOT}/salt]}}\npillar_roots: {{base: [{ROOT}/pillar]}}\n"


SSH_KEYS = Path("/srv/ssh")
SSH_PORT = 2222
BARE_SSH = ["ssh", "-i", SSH_KEYS / "key", "-p", SSH_PORT, "-oStrictHostKeyChecking=no", "127.0.0.1", "true"]


@contextmanager
def salt_ssh(folder: Path, hosts: int) -> Iterator[list[object]]:
    """The command for a roster of so many hosts, which are all one sshd, while that runs."""
    run(Path(__file__).parents[1] / "tests/fixtures/start-sshd", SSH_PORT, "UsePAM yes")
    pid_file = SSH_KEYS / f"{SSH_PORT}.pid"
    try:
        write(ROOT / "m/master", f"root_dir: {ROOT}/m\n{ROOTS}")
        entry = f"{{host: 127.0.0.1, port: {SSH_PORT}, thin_dir: {ROOT}/thin}}"
        write(ROOT / "m/roster", "".join(f"box{n}: {entry}\n" for n in range(hosts)))
        yield [folder / "salt-ssh", "-c", ROOT / "m", "-i", "--priv", SSH_KEYS / "key", "--out=json", "-s"]
    finally:
        os.kill(int(pid_file.read_text()), signal.SIGTERM)
        while pid_file.exists():
            time.sleep(0.01)
