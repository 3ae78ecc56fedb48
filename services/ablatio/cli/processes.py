"""Parts of the service as child processes that never outlive the command."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ablatio.errors import Unavailable

LOG_LINES_SHOWN = 15
START_SECONDS = 120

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


def free_port(host: str, port: int = 0) -> int:
    """The port if it is free; for 0, any that is."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        reason = (error.strerror or "").partition(" (")[0]
        raise Unavailable(
            f"can't listen on {host}, port {port}: {reason}. Choose another."
        ) from None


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
        message = f"the {self.name} process ended unexpectedly, with status {status}."
        if self._log:
            lines = self._log.read_bytes()[self._log_start :].decode(errors="replace").splitlines()
            message += f" The end of {self._log}:\n" + "\n".join(lines[-LOG_LINES_SHOWN:])
        raise Unavailable(message)

    def wait_until_listening(self, host: str, port: int) -> None:
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            self.require_alive()
            with suppress(OSError), socket.create_connection((host, port), timeout=1):
                return
            time.sleep(0.05)
        raise Unavailable(f"the {self.name} process doesn't answer. See {self._log}.")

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
