"""Records what Salt prints for each expression in the .txt files here. Run it with Salt's own Python.

Usage: record_expressions.py > answers.jsonl
"""

import json
import logging
from pathlib import Path

from salt.exceptions import SaltRenderError
from salt.utils.templates import render_jinja_tmpl

HERE = Path(__file__).parent


def answer(expression: str) -> dict[str, str]:
    template = (HERE / "preamble.jinja").read_text() + "{{ " + expression + " }}"
    try:
        return {"output": render_jinja_tmpl(template, {"opts": {}, "saltenv": None})}
    except SaltRenderError as error:
        return {"error": str(error).splitlines()[0]}


def main() -> None:
    logging.disable()
    for path in sorted(HERE.glob("*.txt")):
        for expression in path.read_text().splitlines():
            print(json.dumps({"expression": expression, **answer(expression)}, ensure_ascii=False))


if __name__ == "__main__":
    main()
