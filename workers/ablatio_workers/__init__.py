"""The Celery workers, which run the calls that the engine has stored.

`dispatcher` turns due rows into tasks. `generate` sends one call, `batch` looks after a provider's
batch, `reduce` takes an analysis to its next round or its results, and `notify` posts a notice.
"""
