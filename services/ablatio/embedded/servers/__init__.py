"""Finds or installs Postgres and Redis, and runs them for as long as a command needs them."""
