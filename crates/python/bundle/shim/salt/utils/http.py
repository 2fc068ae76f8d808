"""HTTP, by Brine's own client."""

from __future__ import annotations

from typing import Any

from salt._support import built_in


def query(url: str, method: str = "GET", opts: object = None, **kwargs: object) -> Any:
    return built_in("http.query")(url, method=method, **kwargs)
