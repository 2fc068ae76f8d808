"""Every format, by Brine's own `slsutil`."""

from __future__ import annotations

from typing import Any

from salt._support import built_in
from salt.exceptions import SaltException
from salt.serializers import DeserializationError, SerializationError
from salt.utils.stringutils import to_str


def serialize(format: str, obj: object, **options: object) -> str:
    try:
        return str(built_in("slsutil.serialize")(format, obj, **options))
    except (SaltException, TypeError, ValueError) as error:
        raise SerializationError(error) from None


def deserialize(format: str, stream_or_string: Any, **options: object) -> Any:
    text = stream_or_string.read() if hasattr(stream_or_string, "read") else stream_or_string
    try:
        return built_in("slsutil.deserialize")(format, to_str(text), **options)
    except (SaltException, TypeError, ValueError) as error:
        raise DeserializationError(error) from None
