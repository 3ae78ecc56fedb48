"""Reads the files that users bring: prompts, specs and scenarios."""
