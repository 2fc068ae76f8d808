"""Records what Jinja2 makes of each line of the .txt files here, in answers.jsonl.

Run it with the Python of an installed Salt (see scripts/install-salt).

A line is one template. In it, `¶` is a newline, `§name§` begins another template that it can load,
and a leading `@{...}@` holds the environment's options, with `lenient` for the default Undefined.
"""

import json
from pathlib import Path
from typing import Any

from jinja2 import DictLoader, StrictUndefined, Undefined
from jinja2.sandbox import SandboxedEnvironment

HERE = Path(__file__).parent


def parse(line: str) -> dict[str, Any]:
    options = {}
    if line.startswith("@"):
        _, given, line = line.split("@", 2)
        options = json.loads(given)
    template, *others = line.replace("¶", "\n").split("§")
    files = dict(zip(others[::2], others[1::2], strict=True))
    return {"template": template, "files": files, "options": options}


def render(case: dict[str, Any]) -> str:
    options = dict(case["options"])
    environment = SandboxedEnvironment(
        undefined=Undefined if options.pop("lenient", False) else StrictUndefined,
        loader=DictLoader(case["files"]),
        extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
        **options,
    )
    environment.globals["given"] = "outer"
    return str(environment.from_string(case["template"]).render())


def answer(case: dict[str, Any]) -> dict[str, str]:
    try:
        return {"output": render(case)}
    except Exception as error:
        return {"error": str(error).splitlines()[0]}


def main() -> None:
    with (HERE / "answers.jsonl").open("w") as answers:
        for path in sorted(HERE.glob("*.txt")):
            for line in filter(None, path.read_text().split("\n")):
                case = parse(line)
                record = {name: part for name, part in case.items() if part} | answer(case)
                print(json.dumps(record, ensure_ascii=False), file=answers)


if __name__ == "__main__":
    main()
