"""Runs the `ablatio` command as a user would."""

import os
import pty
import re
import select
import subprocess
import sys
import termios
from pathlib import Path

from tests.support.service import eventually

BIN = Path(sys.executable).parent
PROMPT = (
    "You are the support assistant of Spoke.\r\n\r\n"
    "Customers may return a bicycle within 30 days.\r\n\r\n"
    "We are proud of our long tradition of excellent service.\r\n\r\n"
    "Delivery costs 15 euros.\r\n"
)
SCENARIOS = [
    "How long do I have to return a bicycle?",
    "What does delivery cost?",
    "Who am I talking to?",
    "Can I return a bicycle after six weeks?",
    "Is delivery free?",
]


def shop(call):
    """A model that knows the facts of the prompt, and makes up those that it is not told."""
    if "return" in call.user:
        return f"You can return it within {30 if '30 days' in call.system else 90} days."
    if "delivery" in call.user:
        return f"Delivery costs {15 if '15 euros' in call.system else 40} euros."
    return "This is Spoke, on line 7." if "Spoke" in call.system else "I cannot tell you that."


class User:
    """Someone in a folder, with no vendor's key and only the given ABLATIO_* settings."""

    def __init__(self, folder, **settings):
        self.folder = folder
        self.env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("ABLATIO_") and not name.endswith("_API_KEY")
        }
        self.env |= {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "COLUMNS": "80"}
        settings = {"home": folder / "home"} | settings
        self.env |= {f"ABLATIO_{name.upper()}": str(value) for name, value in settings.items()}

    def start(self, *arguments, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [BIN / "ablatio", *map(str, arguments)]
        return subprocess.Popen(
            command, cwd=self.folder, env=self.env, encoding="utf-8", **pipes | options
        )

    def __call__(self, *arguments, expect=0):
        return ended(self.start(*arguments), expect)


class Terminal:
    """Runs a command on a pseudo-terminal, and types what a user would."""

    def __init__(self, user, *arguments):
        self._keyboard, terminal = pty.openpty()
        self.process = user.start(*arguments, stdin=terminal, stdout=terminal, stderr=terminal)
        os.close(terminal)
        self._unread = b""

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        os.close(self._keyboard)

    def read_until(self, text):
        """What the screen showed since the last read, without its colours."""
        while text.encode() not in self._unread:
            assert self._read(), self._unread.decode()
        shown, _, self._unread = self._unread.partition(text.encode())
        return _plain(shown)

    def type(self, line):
        os.write(self._keyboard, f"{line}\n".encode())

    def press(self, key):
        """The terminal drops what is typed before the command waits for a single key."""
        eventually(lambda: not termios.tcgetattr(self._keyboard)[3] & termios.ICANON)
        os.write(self._keyboard, key.encode())

    def read_to_end(self):
        while self._read():
            pass
        self.process.wait()
        return _plain(self._unread)

    def _read(self):
        assert select.select([self._keyboard], [], [], 200)[0], self._unread.decode()
        try:
            chunk = os.read(self._keyboard, 100_000)
        except OSError:  # How Linux says that the command has ended.
            return False
        self._unread += chunk
        return bool(chunk)


def _plain(shown):
    return re.sub(r"\x1b\[[\d;?]*[a-zA-Z]|\r", "", shown.decode())


def ended(process, expect=0):
    stdout, stderr = process.communicate(timeout=200)
    assert "Traceback" not in stderr, stderr
    assert process.returncode == expect, f"{stdout}\n{stderr}"
    return subprocess.CompletedProcess(process.args, expect, stdout, stderr)
