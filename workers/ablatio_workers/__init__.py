"""The Celery workers: one task a call, a reducer, and the dispatcher that feeds them."""
