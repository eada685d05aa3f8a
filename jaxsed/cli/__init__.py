"""The command line. It parses arguments and prints; the work is done elsewhere."""

import atexit
import gc
import sys

from jaxsed._core.errors import InputError


def main() -> None:
    from jaxsed.cli.commands import app

    atexit.register(gc.freeze)  # a last collection over all that JAX made takes half a second
    try:
        app(prog_name="jaxsed")
    except InputError as error:
        from jaxsed.cli.output import printable

        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
