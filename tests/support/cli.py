"""Runs the `ablatio` command as a user would."""

import os
import subprocess
import sys
from pathlib import Path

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


def ended(process, expect=0):
    stdout, stderr = process.communicate(timeout=200)
    assert "Traceback" not in stderr, stderr
    assert process.returncode == expect, f"{stdout}\n{stderr}"
    return subprocess.CompletedProcess(process.args, expect, stdout, stderr)
