"""Runs the requests that a study asks for, and knows nothing of what they mean.

`analyses` has the use cases, `planning` turns a spec into an experiment, and `estimates` prices it.
`steps` asks the study what comes next, and `rounds` turns its calls into rows, keyed by `reuse`.
The workers take it from there.
"""
