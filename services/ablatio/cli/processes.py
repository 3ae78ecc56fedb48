"""Parts of the service as child processes that never outlive the command."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ablatio.errors import Unavailable

LOG_LINES_SHOWN = 15

# `read` returns when the command's end of the pipe closes, which even kill -9 brings about.
WATCHDOG = """
read -r _
kill -TERM "$1"
for _ in 1 2 3 4 5 6 7 8; do sleep 1; kill -0 "$1" || break; done
kill -KILL "-$1"
"""


def python_module(*arguments: object) -> list[str]:
    # -P: a file in the user's folder must not shadow a library.
    return [sys.executable, "-P", "-m", *map(str, arguments)]


class Part:
    """It has a session of its own, so Ctrl-C reaches only the command, which stops it in turn."""

    def __init__(self, name: str, command: Sequence[str], log: Path | None) -> None:
        self.name, self._log = name, log
        output = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600) if log else None
        self._log_start = log.stat().st_size if log else 0
        self._process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
        if output is not None:
            os.close(output)
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", WATCHDOG, "ablatio-watchdog", str(self._process.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def require_alive(self) -> None:
        if (status := self._process.poll()) is None:
            return
        message = f"the {self.name} ended unexpectedly, with status {status}."
        if self._log:
            lines = self._log.read_bytes()[self._log_start :].decode(errors="replace").splitlines()
            message += f" The end of {self._log}:\n" + "\n".join(lines[-LOG_LINES_SHOWN:])
        raise Unavailable(message)

    def wait(self) -> int:
        return self._process.wait()

    def stop(self) -> None:
        """Let it finish what it is doing. A further Ctrl-C ends it at once."""
        try:
            self._process.terminate()
            self._process.wait()
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._watchdog.kill()
            self._watchdog.communicate()


@contextmanager
def running(name: str, command: Sequence[str], log: Path | None = None) -> Iterator[Part]:
    """Without a log, the part writes where the command does."""
    part = Part(name, command, log)
    try:
        yield part
    finally:
        part.stop()
