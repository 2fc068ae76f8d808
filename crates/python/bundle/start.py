"""Serves one Brine job. Standard input is a socket to Brine; the argument is Brine's log level."""

import os
import sys

if __name__ == "__main__":
    if sys.version_info < (3, 8):  # noqa: UP036
        sys.exit("Brine needs Python 3.8 or later")
    # Last, so that Salt's own package, and PyYAML, serve where they are installed.
    sys.path.append(os.path.join(sys.path[0], "shim"))
    from brine_host import serve

    serve.main(log_level=sys.argv.pop())
