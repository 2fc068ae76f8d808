"""Records what Salt's outputters print.

Run it with Salt's Python: 3008, then 3006 for the outputters that 3008 removed. It reads the answers and
the cases in `cases.yaml` beside itself, and rewrites `printed/NAME.txt`.
"""

import copy
import importlib
from pathlib import Path

salt_config = importlib.import_module("salt.config")
salt_output = importlib.import_module("salt.output")
salt_version = importlib.import_module("salt.version")
salt_yaml = importlib.import_module("salt.utils.yaml")

HERE = Path(__file__).parent

if __name__ == "__main__":
    for name, case in salt_yaml.safe_load((HERE / "cases.yaml").read_text())["cases"].items():
        if not salt_version.__version__.startswith(str(case.get("salt", 3008))):
            continue
        opts = {**salt_config.DEFAULT_MINION_OPTS, "color": False, **case.get("opts", {})}
        data = copy.deepcopy(case["data"])
        text = salt_output.out_format(data, case["out"], opts, _retcode=opts.get("_retcode", 0))
        (HERE / "printed" / f"{name}.txt").write_text(text + "\n" if text else "")
