"""Find out which parts of a system prompt do the work."""
