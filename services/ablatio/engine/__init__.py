"""Runs the requests that a study asks for, and knows nothing of what they mean.

`analyses` has the use cases, `planning` turns a spec into an experiment, `estimates` prices it, and
`rounds` turns calls into rows. The workers take it from there.
"""
