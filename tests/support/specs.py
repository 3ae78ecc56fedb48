"""Specs of a given size."""


def spec_of(model, segments=2, scenarios=2, **others):
    """It makes (segments + 1) × scenarios calls."""
    return {
        "segments": [f"Instruction number {n} of this prompt." for n in range(1, segments + 1)],
        "scenarios": [f"Question number {n}?" for n in range(1, scenarios + 1)],
        "models": [model],
    } | others
