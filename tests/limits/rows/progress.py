"""Reports on a state run, as a command receives them before it cuts them to its terminal."""

import time

from ..box import Box, expect, until
from ..crowds import start_swarm
from ..trial import each, trial
from ..wire import local, publishing, rest


def watch(glob: str, **handling: object) -> bytes:
    return rest(local(publishing(glob, "state.apply", "main", handling={"progress": 1, **handling})))


@trial("One report (the rest")
def long_report(box: Box, characters: int, templates: int) -> None:
    long = f"{'x' * 999}: {{cmd.run: [name: 'sleep 3 #{'x' * 999}']}}"
    box.write_all({f"salt/part{n}.sls": "{{ {} }}" for n in range(templates + 9)})
    box.write("salt/main.sls", f"include: [{each('part@', templates + 9, ', ')}]\n{long}")
    box.fleet()
    answers = watch("box", times_renders=b"\xc3")
    # In msgpack, a text and a list begin with their lengths.
    expect(b"\xa4text\xd9" + bytes([characters]) in answers, f"no step is cut: {answers[:600]!r}")
    expect(b"\xa5times\xdc" + templates.to_bytes(2) in answers, "the templates are not cut")


@trial("Progress reports for one job", seconds=30, mib=1024)
def many_reports(box: Box, rate: int, _: int) -> None:
    """Each minion has news ten times a second, which is three times the rate in all."""
    count = 3 * rate // 10
    box.write(
        "salt/main.sls",
        each("s@: {loop.until_no_eval: [name: test.true, expected: True, init_wait: 0.1]}\n", 50),
    )
    start_swarm(box.master(), count)
    until("all are there", lambda: box.run("run", "manage.present").output.count("- m") == count)
    start = time.monotonic()
    reports = watch("m*").count(b"\xa4Step")
    seconds = time.monotonic() - start
    expect(5 * count <= reports <= rate * seconds, f"{reports} reports came in {seconds:.1f} seconds")
