"""`salt.states.NAME` is the module of that name that is built into Brine."""

from salt._support import expose_built_ins, importing_on_use

expose_built_ins(__name__)
__getattr__ = importing_on_use(__name__)
