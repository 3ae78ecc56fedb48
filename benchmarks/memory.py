"""Readings of memory, on Linux."""

from contextlib import suppress
from pathlib import Path


def peak_megabytes(pid):
    """The most that the process has had resident; 0 if it has ended."""
    with suppress(FileNotFoundError):
        status = Path(f"/proc/{pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024
    return 0
