"""YAML to data and back."""

from functools import partial

from . import _formats

available = True
serialize = partial(_formats.serialize, "yaml")
deserialize = partial(_formats.deserialize, "yaml")
