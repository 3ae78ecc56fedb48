"""Figures that are computed from stored replies: deltas, verdicts, measures, effects and leads.

Nothing here asks for a call. Deciding what to send next is the job of `studies`.
"""
