"""A Chromium for the browser tests. `python -m tests.support.chromium` gets it ahead of them."""

import os
import shlex
import shutil
import subprocess
import sys
from functools import cache
from html import escape
from pathlib import Path

PROJECT = Path(__file__).parents[2]
FOLDER = PROJECT / ".tools/chromium"


@cache
def chromium_path() -> str:
    """The one on the PATH, else the distribution's, else Playwright's. None of it needs root."""
    for name in ("chromium", "google-chrome"):
        if found := shutil.which(name):
            return found
    launcher = FOLDER / "chromium"
    if launcher.exists() or _unpack_from_debian(launcher):
        return str(launcher)
    return _from_playwright()


def _unpack_from_debian(launcher):
    unpack = ["sh", PROJECT / "scripts/unpack-debian.sh", FOLDER]
    packages = ["chromium", "chromium-common", "fonts-dejavu-core"]
    if not shutil.which("apt-get") or subprocess.run([*unpack, *packages]).returncode:
        return False
    program = FOLDER / "usr/lib/chromium/chromium"
    if not program.exists():  # Ubuntu's package only points to a snap.
        return False
    fonts = FOLDER / "fonts.conf"
    fonts.write_text(
        f"<fontconfig><dir>{escape(str(FOLDER))}/usr/share/fonts</dir><dir>/usr/share/fonts</dir>"
        '<cachedir prefix="xdg">fontconfig</cachedir>'
        + "".join(
            f"<alias><family>{generic}</family><prefer><family>{font}</family></prefer></alias>"
            for generic, font in [("sans-serif", "DejaVu Sans"), ("monospace", "DejaVu Sans Mono")]
        )
        + "</fontconfig>"
    )
    libraries = os.pathsep.join(sorted({str(file.parent) for file in FOLDER.rglob("lib*.so*")}))
    command = ["env", f"LD_LIBRARY_PATH={libraries}", f"FONTCONFIG_FILE={fonts}", str(program)]
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    launcher.chmod(0o755)
    return True


def _from_playwright():
    # In another process, because the tests may have a Playwright running in this one.
    locate = (
        "from playwright.sync_api import sync_playwright\n"
        "with sync_playwright() as playwright: print(playwright.chromium.executable_path)"
    )
    install = [sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"]
    if subprocess.run(install).returncode:
        raise RuntimeError("no Chromium could be installed: put `chromium` on the PATH")
    return subprocess.check_output([sys.executable, "-c", locate], text=True).strip()


if __name__ == "__main__":
    print(chromium_path())
