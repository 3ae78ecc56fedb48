"""Tells Discord, Slack or a JSON webhook that a run has ended or paused."""

from ablatio.notices.bodies import compose
from ablatio.notices.webhook import NoticeFailed, post

__all__ = ["NoticeFailed", "compose", "post"]
