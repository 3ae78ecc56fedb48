"""Reads checkable rules from a prompt, in English and French. When in doubt it proposes nothing.

`outline` and `statements` find the sentences that may be instructions. Each reader holds a table
of patterns for one family of rules, and asks `scope` whether a match holds for every output.
`conflicts` drops what the prompt itself contradicts.
"""

from ablatio.method.rules.proposals.reader import propose_rules

__all__ = ["propose_rules"]
