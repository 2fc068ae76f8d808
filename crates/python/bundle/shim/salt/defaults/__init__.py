"""Salt's constants."""

from salt._support import importing_on_use

__getattr__ = importing_on_use(__name__)

DEFAULT_TARGET_DELIM = ":"
