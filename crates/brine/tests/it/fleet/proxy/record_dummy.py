"""Records dummy.json: what Salt's dummy proxy answers, in order. Run it with Salt 3006's Python."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CALLS = [
    "test.ping",
    "grains.ls",
    "grains.item os os_family osrelease osfullname osfinger osrelease_info kernel kernelrelease"
    " kernelversion mem_total num_gpus gpus id"
    " dummy_grain_1 dummy_grain_2 dummy_grain_3",
    "pkg.list_pkgs",
    "pkg.install vim",
    "pkg.install nano version=7.2.1",
    "pkg.version vim",
    "pkg.version vim tinc",
    "pkg.remove nano",
    "pkg.upgrade",
    "pkg.installed vim",
    "service.get_all",
    "service.list",
    "service.status ntp",
    "service.stop ntp",
    "service.status ntp",
    "service.start samba",
    "service.restart samba",
    "service.enabled redbull",
    "service.enabled ntp",
]


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])


def main() -> None:
    programs = Path(sys.executable).parent
    with tempfile.TemporaryDirectory() as folder:
        port = free_port()
        master = {
            "interface": "127.0.0.1",
            "ret_port": port,
            "publish_port": free_port(),
            "auto_accept": True,
        }
        proxy = {"master": "127.0.0.1", "master_port": port, "proxy": {"proxytype": "dummy"}}
        for name, settings in [("master", master), ("proxy", proxy)]:
            light = {"root_dir": folder, "worker_threads": 3, "enable_fqdns_grains": False}
            Path(folder, name).write_text(json.dumps(settings | light))
        daemons = [
            subprocess.Popen([programs / name, "-c", folder, "-l", "quiet", *more], start_new_session=True)
            for name, *more in [["salt-master"], ["salt-proxy", "--proxyid", "d1"]]
        ]

        def call(line: str) -> object:
            words = [
                str(programs / "salt"),
                "-c",
                folder,
                "-t",
                "30",
                "--static",
                "--out=json",
                "d1",
                *line.split(),
            ]
            printed = subprocess.run(words, capture_output=True, text=True, check=False).stdout
            return json.loads(printed).get("d1") if printed.startswith("{") else None

        try:
            while call("test.ping") is not True:
                time.sleep(5)
            answers = [[line, call(line)] for line in CALLS]
        finally:
            for daemon in daemons:
                os.killpg(daemon.pid, signal.SIGKILL)
                daemon.wait()
    Path(__file__).with_name("dummy.json").write_text("[\n" + ",\n".join(map(json.dumps, answers)) + "\n]\n")


main()
