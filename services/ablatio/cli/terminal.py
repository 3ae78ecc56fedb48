"""Writing to the terminal. Results go to standard output; all else goes to standard error."""

import sys


def complain(message: str) -> None:
    print(f"Error: {message}", file=sys.stderr)
