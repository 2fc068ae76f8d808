"""Uses a master as users' programs do, and prints what it saw as JSON. Its minions are `a` and `b`."""

import importlib
import json
import os
import time
from typing import Any


def main() -> None:
    # Salt is in the interpreter that runs this, and not in the one that checks it.
    config, client, event, runner = (
        importlib.import_module(f"salt.{name}") for name in ("config", "client", "utils.event", "runner")
    )
    opts = config.client_config(os.path.join(os.environ["SALT_CONFIG_DIR"], "master"))
    local = client.LocalClient(mopts=opts)
    bus = event.get_master_event(opts, opts["sock_dir"], listen=True)
    seen: dict[str, Any] = {}

    seen["cmd"] = local.cmd("*", "test.echo", ["é"], timeout=30)
    seen["keywords"] = local.cmd("a", "grains.get", ["default=5"], kwarg={"key": "absent"}, timeout=30)
    seen["compound"] = local.cmd(["b"], ["test.ping", "test.echo"], [[], ["x"]], tgt_type="list", timeout=30)
    seen["slow"] = local.cmd("a", "test.sleep", [3], timeout=1)
    seen["iter"] = [entry["b"]["retcode"] for entry in local.cmd_iter("b", "test.retcode", [3], timeout=30)]

    jid = local.cmd_async("a", "test.echo", ["later"], metadata={"ticket": 7})
    returned = bus.get_event(wait=30, tag=f"salt/job/{jid}/ret/a")
    seen["event"] = {
        name: returned[name] for name in ("id", "fun", "fun_args", "return", "success", "metadata")
    }
    deadline = time.monotonic() + 30
    while not local.get_cache_returns(jid) and time.monotonic() < deadline:
        time.sleep(0.05)
    seen["collected"] = next(iter(local.get_cli_returns(jid, ["a"], timeout=30)))["a"]["ret"]

    bus.fire_event({"number": 1}, "app/fired")
    seen["fired"] = bus.get_event(wait=30, tag="app/fired")["number"]
    local.cmd_async("a", "event.send", ["app/sent", {"number": 2}])
    sent = bus.get_event(wait=30, tag="app/sent")
    seen["sent"] = [sent["id"], sent["data"]["number"]]

    low = {"fun": "test.arg", "arg": [1], "key": local.key}
    seen["runner"] = runner.RunnerClient(opts).cmd_sync(low, timeout=30)["args"]

    local.key = "wrong"
    try:
        local.cmd("*", "test.ping")
    except Exception as error:
        seen["wrong key"] = type(error).__name__
    print(json.dumps(seen))


main()
