"""What the master and a minion remember of secrets."""

import random
from pathlib import Path
from signal import SIGCONT, SIGSTOP

from ..box import ROOT, Box, equal, expect, until
from ..trial import trial
from ..wire import local, publishing, rest

MASK = "*" * 10


def secret(number: int, length: int = 20) -> str:
    return "s" + random.Random(number).randbytes(length).hex()[: length - 1]


def with_secret(box: Box, **settings: object) -> Box:
    box.write_all({"pillar/top.sls": "base: {box: [a]}", "pillar/a.sls": f"password: {secret(-999)}"})
    return box.set("master", secret_pillar_keys=["password"], **settings).fleet()


def hidden_by_master_alone(box: Box) -> Box:
    return with_secret(box.set("minion", hide_secrets=False))


def change_secret(box: Box, password: str) -> None:
    box.write("pillar/a.sls", f"password: {password}")
    box.salt("saltutil.refresh_pillar", "wait=True").works()


def shown(box: Box, secrets: list[str]) -> list[int]:
    """The places of those that a return does not mask."""
    words = box.salt("file.read", box.write("secrets", " ".join(secrets))).value().split()
    equal(len(words), len(secrets))
    return [n for n, word in enumerate(words) if word != MASK]


@trial("Secrets that the master keeps", seconds=20, mib=512)
def former_secrets(box: Box, size: int) -> None:
    """Eight fill it, and one is the present pillar's."""
    hidden_by_master_alone(box)
    secrets = [secret(n, size // 8) for n in range(10)]
    for password in secrets:
        change_secret(box, password)
    equal(shown(box, secrets), [0])


@trial("Jobs with different secrets")
def given_secrets(box: Box, most: int) -> None:
    hidden_by_master_alone(box)
    secrets = [secret(n) for n in range(most + 1)]
    for password in secrets:
        box.salt("test.arg", f"pillar={{password: {password}}}").works().says(MASK)
    equal(shown(box, secrets), [0])


@trial("Lists of secrets whose search", seconds=20)
def many_lists(box: Box, of_pillars: int, others: int, size: int) -> None:
    hidden_by_master_alone(box)
    secrets = [*map(secret, range(max(of_pillars, others) + 3)), secret(999, size + 1)]
    for password in secrets:
        change_secret(box, password)
        equal(shown(box, ["plain", password]), [0])
    equal(shown(box, secrets), [])


def spooled(box: Box, count: int, padding: int) -> None:
    """Of so many events from an outage, only the first has lost its secret."""
    seen, sent = ROOT / "seen", Path(box.write("sent", ""))
    note = f"{{% do salt['file.write']('{seen}' ~ tag, data.data.a) %}}"
    with_secret(box, reactor=[{"[01]": [box.write("note.sls", note)]}])
    send = f"salt['event.send'](n | string, {{'a': pillar.password, 'b': 'x' * {padding}}})"
    loop = f"{{% for n in range({count}) %}}{{% do {send} %}}{{% endfor %}}"
    box.start_job_with_master_away(f"{loop}{{% do salt['file.write']('{sent}', 'all') %}}")
    until("all are spooled", sent.read_text)
    box.master()
    notes = [Path(f"{seen}{n}") for n in (0, 1)]
    until("both are reacted to", lambda: all(it.exists() and it.read_text() for it in notes))
    equal([it.read_text().strip() for it in notes], [MASK, secret(-999)])


@trial("Real values of spooled", seconds=10)
def many_spooled(box: Box, _: int, most: int) -> None:
    spooled(box, most + 1, 0)


@trial("Real values of spooled")
def large_spooled(box: Box, size: int, _: int) -> None:
    spooled(box, 17, size // 16 - 1000)


@trial("Recent jobs that the master keeps")
def forgotten_jobs(box: Box, most: int, size: int) -> None:
    """Only a job's record says that its return may show a secret."""
    with_secret(box).salt("pillar.get", "password").says(MASK)
    box.daemons["minion"].send_signal(SIGSTOP)
    waiting = []
    for default in [""] * (most + 3) + ["x" * size]:
        waiting.append(local(publishing("box", "pillar.get", "password", default, unmask=b"\xc3")))
        while b"Published" not in (heard := waiting[-1].recv(4096)):
            expect(heard, "a job was refused")
    box.daemons["minion"].send_signal(SIGCONT)
    equal([secret(-999).encode() in rest(peer) for peer in waiting], [True] * len(waiting))
