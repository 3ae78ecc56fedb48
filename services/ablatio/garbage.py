"""The garbage collector's setting, for the commands and the workers."""

import gc

NEW_OBJECTS = 50_000
"""Between two collections. At Python's 700, imports and large submissions take a fifth longer,
and a worker looks at the objects of every open call again and again."""


def collect_less_often() -> None:
    gc.set_threshold(NEW_OBJECTS)
