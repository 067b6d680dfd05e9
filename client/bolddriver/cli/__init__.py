"""The `bolddriver` command. `commands.py` lists its subcommands, whose docstrings are their help texts."""

import gc
import signal
import sys


def main() -> None:
    """Runs the command that `sys.argv` names."""
    # Being told to end, or losing the terminal, tidies up as Ctrl-C does.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) is signal.SIG_DFL:
            signal.signal(ending, signal.default_int_handler)
    try:
        # The imports take long enough for a Ctrl-C to land in them.
        from .commands import app

        app(prog_name="bolddriver")
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(128 + signal.SIGINT)
    finally:
        # Python's exit would otherwise search all that was imported for garbage, several times.
        gc.freeze()
