"""Files that commands write."""

import shutil
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from ablatio.cli.terminal import note, visible
from ablatio.errors import BadInput


def require_writable(path: Path | None, *inputs: Path | None) -> None:
    """Find out now, not once the calls are paid for."""
    if path is None:
        return
    try:
        existed = path.exists()
        if existed and any(file and file.exists() and path.samefile(file) for file in inputs):
            raise BadInput(str(path), "is an input of this command. Write to another file.")
        path.open("ab").close()
        if not existed:
            path.resolve().unlink()
    except OSError as error:
        raise BadInput(str(path), f"can't be written: {error.strerror}.") from None


def write(path: Path | None, chunks: Iterable[bytes], what: str) -> None:
    """To the file, or to standard output if there is none."""
    if path is None:
        for chunk in chunks:
            if sys.stdout.isatty():
                chunk = visible(chunk.decode(errors="replace")).encode()
            sys.stdout.buffer.write(chunk)
        sys.stdout.buffer.flush()
        return
    # A download that breaks off must not replace a good file with half of one.
    with tempfile.TemporaryFile() as whole:
        whole.writelines(chunks)
        whole.seek(0)
        with path.open("wb") as file:
            shutil.copyfileobj(whole, file)
    note(f"Wrote {what} to {path.absolute()}")
