"""JSON to data and back."""

from functools import partial

from . import _formats

available = True
serialize = partial(_formats.serialize, "json")
deserialize = partial(_formats.deserialize, "json")
