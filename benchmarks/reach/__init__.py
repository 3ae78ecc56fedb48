"""Whether a segment that no scenario touches is ever cut without evidence.

    python -m benchmarks.reach [--every-noise] [--seed 0] [WRITER ...]

Prunes prompts of ordinary rules and facts with default settings, under a good writer and under bad
ones. The model and the writers are simulations. Exits 1 when a target is missed.
"""
