"""YAML by Brine's own parser and writer."""

from __future__ import annotations

from typing import IO, Any

from . import channel, dunders


class YAMLError(Exception): ...


def load(stream: Any, by_salts_rules: bool) -> Any:
    from salt.exceptions import SaltException

    text = stream.read() if hasattr(stream, "read") else stream
    try:
        return channel.ask("yaml.load", text.decode() if isinstance(text, bytes) else text, by_salts_rules)
    except (SaltException, ValueError) as error:
        raise YAMLError(error) from None


def dump(data: object, stream: IO[str] | None, options: dict[str, Any]) -> Any:
    text = dunders.built_in("modules", "slsutil.serialize")("yaml", data, **options)
    # The serializer leaves the end off.
    text += "\n...\n" if options.get("explicit_end") else "\n"
    if stream is None:
        return text
    stream.write(text)
    return None
