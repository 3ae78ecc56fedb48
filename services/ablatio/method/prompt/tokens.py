"""Token counts without a vendor's tokenizer."""

import math


def estimate_tokens(text: str) -> int:
    """About four ASCII characters a token; other scripts cost about a token a character."""
    ascii_chars = len(text.encode("ascii", "ignore"))
    return math.ceil(ascii_chars / 4) + len(text) - ascii_chars
