"""The `ablatio` command.

Commands import what they need when they run, so that `--help` and `plan` start quickly.
"""

import io
import logging
import signal
import sys

from ablatio import garbage
from ablatio.errors import AblatioError, BadInput, NotFound, Unauthorized


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from ablatio.cli.terminal import note

        note(f"Note: {record.getMessage()}")


def main() -> None:
    garbage.collect_less_often()
    # Being told to stop, or losing the terminal, ends a command as tidily as Ctrl-C does.
    for number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    logging.getLogger("ablatio.files").addHandler(_Notes())  # What a file's reader left out.
    try:
        from ablatio.cli.app import app

        app(prog_name="ablatio")
    except (AblatioError, OSError) as error:
        from ablatio.cli.terminal import complain

        complain(str(error))
        sys.exit(2 if isinstance(error, BadInput | NotFound | Unauthorized) else 1)
    except KeyboardInterrupt:
        sys.exit(130)
