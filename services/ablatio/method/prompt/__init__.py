"""From a prompt to a request.

`segmentation` splits a prompt, `assembly` puts some of its segments back together, and `rendering`
turns a condition and a scenario into the `Request` that is sent. `outline` tells structure from
statements, and `placeholders` finds what a template left unfilled.
"""
