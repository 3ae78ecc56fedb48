"""Find the Postgres and Redis programs on the machine, or install conda-forge's."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from glob import glob
from pathlib import Path
from typing import Any

from ablatio.embedded.cache import cache_folder, locked
from ablatio.errors import Unavailable

NOBODY = 65534
OLDEST_POSTGRES = 14
INSTALLED_POSTGRES = 17
OLDEST_REDIS = 6

# Distributions keep the server off the PATH.
POSTGRES_FOLDERS = (
    "/usr/lib/postgresql/*/bin",
    "/usr/pgsql-*/bin",
    "/usr/libexec/postgresql*",
    "/opt/homebrew/opt/postgresql*/bin",
    "/usr/local/opt/postgresql*/bin",
)


def is_root() -> bool:
    return os.geteuid() == 0


def as_server() -> dict[str, Any]:
    """Arguments for `subprocess` that run a server's program: never as root, and with no keys."""
    # A locale that the machine lacks stops both servers.
    environment = {"PATH": os.defpath, "LC_ALL": "C"}
    if "LD_LIBRARY_PATH" in os.environ:
        environment["LD_LIBRARY_PATH"] = os.environ["LD_LIBRARY_PATH"]
    identity = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if is_root() else {}
    return {"env": environment, "cwd": "/", **identity}


def postgres_folder(major: int | None = None) -> Path:
    """The folder with `postgres`, `initdb`, `pg_dump` and `psql`, of this version if given."""
    folders = [*os.get_exec_path()]
    for pattern in POSTGRES_FOLDERS:
        folders += sorted(glob(pattern), reverse=True)  # noqa: PTH207 (absolute patterns)
    for program in _programs(["postgres"], folders):
        version = _major_version(program)
        suits = version == major if major else version >= OLDEST_POSTGRES
        if suits and program.with_name("initdb").exists():
            return program.parent
    return install(f"postgresql={major or INSTALLED_POSTGRES}") / "bin"


def redis_program() -> Path:
    for program in _programs(["redis-server", "valkey-server"], os.get_exec_path()):
        if _major_version(program) >= OLDEST_REDIS:
            return program
    return install("redis-server") / "bin/redis-server"


def _programs(names: Iterable[str], folders: list[str]) -> Iterable[Path]:
    for name in names:
        for folder in folders:
            if found := shutil.which(name, path=folder):
                # Postgres's other programs stand beside the real file. Redis's real file may be
                # a repair tool, which acts as the server only when called by the server's name.
                yield Path(found).resolve() if name == "postgres" else Path(found).absolute()


def _major_version(program: Path) -> int:
    """0 for a program that the servers' account can't run."""
    try:
        said = subprocess.run([program, "--version"], capture_output=True, **as_server()).stdout
    except OSError:
        return 0
    number = re.search(rb"\d+", said)
    return int(number[0]) if number else 0


def install(package: str) -> Path:
    """The folder that holds a conda-forge package, which is installed on first use."""
    # Root's own cache is usually closed to the account that the servers run as.
    cache = Path("/var/cache/ablatio") if is_root() else cache_folder()
    prefix = cache / package.replace("=", "-")
    complete = prefix / ".complete"
    if complete.exists():
        return prefix
    umask = os.umask(0o022)
    try:
        with locked(cache / "install.lock"):
            if not complete.exists():
                print(f"Installing {package} from conda-forge in {prefix}", file=sys.stderr)
                shutil.rmtree(prefix, ignore_errors=True)
                _download(package, prefix, cache / "conda")
                complete.touch()
    except OSError as error:
        raise Unavailable(
            f"{package} is not on this machine, and installing it from conda-forge failed: "
            f"{error}. Install it with the system's package manager, or set "
            "ABLATIO_DATABASE_URL and ABLATIO_REDIS_URL to servers of your own."
        ) from None
    finally:
        os.umask(umask)
    return prefix


def _download(package: str, prefix: Path, cache: Path) -> None:
    """In a process of its own: rattler's threads and memory must not stay in a service."""
    done = subprocess.run(
        [sys.executable, "-P", "-m", "ablatio.embedded.servers.conda", package, prefix, cache],
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise OSError(done.stderr.strip() or f"exit status {done.returncode}")
