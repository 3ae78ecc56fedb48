"""Finds out whether a variant of a prompt changes the replies, and which edit is at fault.

`detector` draws replies in stages and hands them to `differences`, which runs two tests: Fisher's
on each trait (`trait_test`) and a permutation test on whole replies (`wording_test`). `drift` says
how far harmless edits move the same model. What is left is a `Change`, which `tracing` follows to
its cause and `reasons` puts into words. `sensitivity` says what could have been missed.
"""
