"""INI text to data and back."""

from functools import partial

from . import _formats

available = True
serialize = partial(_formats.serialize, "configparser")
deserialize = partial(_formats.deserialize, "configparser")
