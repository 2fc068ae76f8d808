"""Records junos_syslog.json. Run it with Salt 3006's Python, with pyparsing and twisted on its path."""

import json
from pathlib import Path
from typing import Any

from salt.engines import junos_syslog

AT = "Mar  3 10:15:02"
LINES = [
    f"<189>{AT} r1 mgd[4211]: UI_COMMIT_COMPLETED: commit complete",
    f"<189>{AT} r2.lab-a mgd[7]: UI_COMMIT: User 'ann' requested 'commit' (comment: a: b)\n",
    f"<28>{AT} r1 rpd[1500]: bgp peer 192.0.2.9 is down",
    f"<4>{AT} r1 /kernel: KERN_ARP_ADDR_CHANGE: arp info overwritten",
    f"<13>{AT} r1 last message repeated 2 times",
    f"<0>{AT} r1 /usr/sbin/cron[88]: (root) CMD (newsyslog)\r\n",
    f"<191>{AT} r1 sshd[9]: Accepted password: for zoë",
    f"<30>{AT} r1 sshd[9]: ÉTÉ:  two spaces ",
    f"<30>{AT} r1 sshd[9]:NO_SPACE:none",
    f"<30>{AT} r1 sshd [9] : SPACED: out",
    f"<30>{AT} r1 sshd[]: NO_PID: here",
    f"<30>{AT} r1 fpc0 PFE[3]: LINK: down",
    f"<30>{AT} r1 sshd[9]:",
    f"<30>{AT} r1",
    f"198.51.100.7:<30>{AT} r3 mgd[1]: UI_LOGIN_EVENT: relayed",
    f" <30> {AT} r1 mgd[1]: PADDED: line",
    f"<30>{AT} r1 mgd[1]: TWO: lines\nof text",
    "<30>mar 3 10:15:02 r1 mgd[1]: MONTH: lower",
    "<30>March 3 10:15:02 r1 mgd[1]: MONTH: long",
    "<30>Mar 3 10:15 r1 mgd[1]: TIME: short",
    f"<>{AT} r1 mgd[1]: NO: priority",
    f"{AT} r1 mgd[1]: NO: priority",
    f"<30>{AT}",
    "",
]
SELECTIONS: list[dict[str, Any]] = [
    {},
    {"topic": "/jnpr/syslog/hostip/daemon/severity/facility/priority/"},
    {"topic": "jnpr/syslog"},
    {"topic": "jnpr/syslog/pid/timestamp"},
    {"topic": "jnpr/syslog/message", "daemon": "rpd"},
    {"topic": "jnpr/syslog/raw"},
    {"topic": "jnpr/syslogs/daemon"},
    {"topic": "jnpr"},
    {"event": "UI_COMMIT_COMPLETED"},
    {"severity": [4, "5"], "hostname": "r1"},
    {"pid": 9},
    {"hostip": "192.0.2.2"},
    {"daemon": []},
    {"raw": LINES[2]},
]


def hear(options: dict[str, Any], line: str) -> dict[str, Any]:
    server = junos_syslog._SyslogServerFactory(dict(options))
    try:
        return dict(server.parseData(line.encode(), "192.0.2.1", 514, server.options))
    except Exception:  # Salt logs these, and drops the line.
        return {}


def rows(pairs: list[Any]) -> str:
    return "[\n" + ",\n".join(map(json.dumps, pairs)) + "\n]"


junos_syslog.time.strftime = lambda _: "NOW"
lines = [[line, hear({}, line).get("data")] for line in LINES]
tags = [[given, [tag for line in LINES if (tag := hear(given, line).get("topic"))]] for given in SELECTIONS]
Path(__file__).with_name("junos_syslog.json").write_text(
    f'{{"lines": {rows(lines)}, "selections": {rows(tags)}}}\n'
)
