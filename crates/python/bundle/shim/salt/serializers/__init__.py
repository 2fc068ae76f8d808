"""Data to text and back."""

from salt._support import importing_on_use

__getattr__ = importing_on_use(__name__)


class SerializationError(Exception): ...


class DeserializationError(Exception): ...
