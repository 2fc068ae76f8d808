"""JSON, which is the standard library's, with accents left as they are."""

from __future__ import annotations

import functools
import json
import re
from typing import Any

load, loads = json.load, json.loads
dump = functools.partial(json.dump, ensure_ascii=False)
dumps = functools.partial(json.dumps, ensure_ascii=False)


def find_json(s: str) -> Any:
    """The first list or dict among other output."""
    for opening in re.finditer(r"[\[{]", s):
        try:
            return json.JSONDecoder().raw_decode(s, opening.start())[0]
        except ValueError:
            continue
    raise ValueError("The text holds no JSON")
