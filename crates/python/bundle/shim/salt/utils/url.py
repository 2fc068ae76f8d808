"""URLs, and `salt://` ones above all."""

from __future__ import annotations

import re
from collections.abc import Container
from urllib.parse import quote, urlsplit

SCHEME = "salt://"


def parse(url: str) -> tuple[str, str | None]:
    found = re.fullmatch(r"salt:///*(.*?)(?:\?env=.*|\?saltenv=(.*))?", url, re.DOTALL)
    return (found[1], found[2]) if found else (url, None)


def create(path: str, saltenv: str | None = None) -> str:
    return SCHEME + path.replace("\\", "/") + (f"?saltenv={saltenv}" if saltenv else "")


def add_env(url: str, saltenv: str) -> str:
    return create(parse(url)[0], saltenv) if url.startswith(SCHEME) else url


def split_env(url: str) -> tuple[str, str | None]:
    return add_env(url, ""), parse(url)[1]


def validate(url: str, protos: Container[str]) -> bool:
    return urlsplit(url).scheme in protos


def strip_proto(url: str) -> str:
    scheme, separator, rest = url.partition("://")
    return rest if separator and "/" not in scheme else url


def add_http_basic_auth(
    url: str, user: str | None = None, password: str | None = None, https_only: bool = False
) -> str:
    given = [quote(part, safe="") for part in (user, password) if part is not None]
    if given and https_only and not validate(url, ["https"]):
        raise ValueError("Basic Auth only supported for HTTPS")
    return url.replace("://", f"://{':'.join(given)}@", 1) if given else url


def redact_http_basic_auth(output: str) -> str:
    return re.sub(r"(?i)(https?://).*@", r"\1<redacted>@", output)
