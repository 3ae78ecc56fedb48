"""Decides which calls to make, and what their replies show."""
