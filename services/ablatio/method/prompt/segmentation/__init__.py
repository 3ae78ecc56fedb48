"""Proposes a split of a system prompt into segments."""

from ablatio.method.prompt.segmentation.splitter import split

__all__ = ["split"]
