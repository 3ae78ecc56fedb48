"""One Postgres or Redis in a folder. Any process may start it, find it running or stop it.

The folder holds `password`, `server.log`, `server.json` (process id and port) and `data/`. The
server inherits a lock on `data/`, so "is it running?" never rests on a process id, which may
have gone to another program after a crash or a reboot.
"""

import fcntl
import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ablatio.embedded.cache import is_locked
from ablatio.embedded.servers import programs
from ablatio.errors import Unavailable

HOST = "127.0.0.1"
START_SECONDS = 120  # Recovery from a crash can be slow.
STOP_SECONDS = 60
POLL_SECONDS = 0.01


class Daemon(ABC):
    name: str
    stop_signal: signal.Signals

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.data = self.folder / "data"
        self.log = self.folder / "server.log"
        self._state = self.folder / "server.json"
        self._password_file = self.folder / "password"
        self._process: subprocess.Popen[bytes] | None = None

    @property
    @abstractmethod
    def url(self) -> str: ...

    @property
    def running(self) -> bool:
        return is_locked(self.data)

    @property
    def pid(self) -> int:
        return int(json.loads(self._state.read_text())["pid"])

    @property
    def port(self) -> int:
        return int(json.loads(self._state.read_text())["port"])

    @property
    def password(self) -> str:
        return self._password_file.read_text()

    def start(self) -> None:
        """Return once the server answers. It keeps its last port if that is still free."""
        if self._wait_until_ready():
            return
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self._password_file.exists():
            _write_private(self._password_file, secrets.token_hex(24))
        self._launch(_free_port(self.port if self._state.exists() else 0))
        if not self._wait_until_ready():
            raise self._failure("did not start")

    def stop(self) -> None:
        self._end(self.stop_signal)

    def kill(self) -> None:
        """End the server with no chance to tidy up, as a crash would."""
        self._end(signal.SIGKILL)

    @abstractmethod
    def _launch(self, port: int) -> None: ...

    def _spawn(self, command: list[str | Path], data: int, port: int, stdin: str = "") -> None:
        fcntl.flock(data, fcntl.LOCK_EX)
        if self.log.exists():
            self.log.replace(self.log.with_suffix(".log.1"))
        with self.log.open("w") as log:
            # In its own session, Ctrl-C doesn't reach it while workers are storing their answers.
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", 'read _ && exec "$@"', "sh", *command],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[data],
                start_new_session=True,
                **programs.as_server(),
            )
        assert self._process.stdin is not None
        with suppress(BrokenPipeError), self._process.stdin as pipe:
            # The shell waits for a first line, so no server runs that isn't on record.
            _write_private(self._state, json.dumps({"pid": self._process.pid, "port": port}))
            pipe.write(f"\n{stdin}".encode())

    def _ready(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0

    def _wait_until_ready(self) -> bool:
        """False if the server isn't running, or ends meanwhile."""
        deadline = time.monotonic() + START_SECONDS
        while self.running:
            if self._ready():
                return True
            if time.monotonic() > deadline:
                raise self._failure("does not answer")
            time.sleep(POLL_SECONDS)
        return False

    def _end(self, how: signal.Signals) -> None:
        if self.running:
            with suppress(ProcessLookupError):
                os.kill(self.pid, how)
        deadline = time.monotonic() + STOP_SECONDS
        while self.running:
            if time.monotonic() > deadline:
                raise self._failure("did not stop")
            time.sleep(POLL_SECONDS)
        if self._process:
            self._process.wait()

    def _failure(self, what: str, output: str = "") -> Unavailable:
        output = output or self.log.read_text(errors="replace")
        last_lines = "\n".join(output.strip().splitlines()[-8:])
        return Unavailable(f"the embedded {self.name} in {self.folder} {what}:\n{last_lines}")


class Postgres(Daemon):
    name = "Postgres"
    stop_signal = signal.SIGINT  # A clean shutdown that doesn't wait for clients to leave.

    @property
    def url(self) -> str:
        return f"postgresql://ablatio:{self.password}@{HOST}:{self.port}/postgres"

    @property
    def programs(self) -> Path:
        """The folder with `postgres`, `pg_dump` and `psql` in the version that wrote the data."""
        if not self.data.exists():
            return programs.postgres_folder()
        major = int((self.data / "PG_VERSION").read_text())
        try:
            return programs.postgres_folder(major)
        except Unavailable as error:
            raise Unavailable(
                f"only Postgres {major} can read the data in {self.data}. {error} "
                "To start afresh instead, point ABLATIO_HOME at an empty folder."
            ) from None

    def _launch(self, port: int) -> None:
        folder = self.programs
        if not self.data.exists():
            self._create(folder / "initdb")
        # The lock shows that no server is left, whoever has the process id in this file now.
        (self.data / "postmaster.pid").unlink(missing_ok=True)
        options = {
            "listen_addresses": HOST,
            "port": port,
            "unix_socket_directories": "",
            "max_connections": 300,
            "jit": "off",  # Compiling takes longer than any of our queries.
            "log_checkpoints": "off",
        }
        flags = [f"--{name}={value}" for name, value in options.items()]
        with _handed_over(self.data) as (data, path):
            self._spawn([folder / "postgres", "-D", path, *flags], data, port)

    def _create(self, initdb: Path) -> None:
        """The data gets its name only when whole, so an interrupted first start does no harm."""
        draft = self.folder / "data.new"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        options = ["--username=ablatio", "--auth=scram-sha-256", "--no-locale", "--encoding=UTF8"]
        with (
            _handed_over(draft) as (data, data_path),
            _handed_over(self._password_file) as (password, password_path),
        ):
            done = subprocess.run(
                [initdb, "-D", data_path, f"--pwfile={password_path}", *options],
                capture_output=True,
                text=True,
                pass_fds=[data, password],
                **programs.as_server(),
            )
        if done.returncode:
            raise self._failure("could not be set up", done.stderr)
        draft.rename(self.data)

    def _ready(self) -> bool:
        # The port opens before recovery has ended. This is the line that pg_ctl waits for.
        try:
            lines = (self.data / "postmaster.pid").read_bytes().splitlines()
        except FileNotFoundError:
            return False
        return len(lines) > 7 and lines[7].strip() == b"ready" and super()._ready()


class Redis(Daemon):
    """It keeps nothing on disk: whatever it holds can be rebuilt from Postgres."""

    name = "Redis"
    stop_signal = signal.SIGTERM

    @property
    def url(self) -> str:
        return f"redis://:{self.password}@{HOST}:{self.port}/0"

    def _launch(self, port: int) -> None:
        program = programs.redis_program()
        self.data.mkdir(mode=0o700, exist_ok=True)
        configuration = f'bind {HOST}\nport {port}\nrequirepass {self.password}\nsave ""\n'
        with _handed_over(self.data) as (data, _):
            self._spawn([program, "-"], data, port, stdin=configuration)


@contextmanager
def _handed_over(path: Path) -> Iterator[tuple[int, str]]:
    """A descriptor for a server to inherit, and the name by which it can then reach the path.

    Root's servers run as `nobody`, who may not pass through a folder such as /root. A name under
    /proc leads straight to the open file, so no permission of any folder has to be loosened.
    """
    if programs.is_root() and path.stat().st_uid == 0:
        for each in (*path.rglob("*"), path):
            os.chown(each, programs.NOBODY, programs.NOBODY, follow_symlinks=False)
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor, f"/proc/self/fd/{descriptor}" if programs.is_root() else str(path)
    finally:
        os.close(descriptor)


def _write_private(path: Path, text: str) -> None:
    draft = path.with_suffix(".new")
    draft.touch(mode=0o600)
    with draft.open("w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def _free_port(preferred: int) -> int:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, preferred))
        except OSError:
            probe.bind((HOST, 0))
        return int(probe.getsockname()[1])
