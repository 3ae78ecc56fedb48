"""Warnings that a model gave no real answers: blanks, refusals, or one reply to everything."""

from collections import Counter
from collections.abc import Iterator

from ablatio.method.results import Caution
from ablatio.method.scoring.deltas import Scored


class Answers:
    """Is shown each condition of one model, and keeps only counts."""

    def __init__(self) -> None:
        self.unscored_blanks = 0
        self._answered: Counter[bool] = Counter()
        self._repeats_itself: set[bool] = set()
        """For each condition of the full prompt, whether it got one reply to every scenario."""

    def note(self, scored: Scored, *, full: bool) -> None:
        replies = scored.flat()
        self.unscored_blanks += scored.unscored_blanks
        self._answered[False] += scored.unscored_blanks
        self._answered.update(not (reply.blank or reply.refused) for reply in replies)
        if full and len(scored.replies) > 1:
            distinct = {
                (reply.text.strip(), *((call.name, call.arguments) for call in reply.tool_calls))
                for reply in replies
            }
            self._repeats_itself.add(len(distinct) == 1)

    @property
    def mostly_unanswered(self) -> bool:
        return self._answered[False] > self._answered[True]

    def warnings(self, model: str) -> Iterator[Caution]:
        if self.mostly_unanswered:
            message = (
                f"On {model}, {self._answered[False]:,} of {self._answered.total():,} replies are "
                "blank or refused, so they can't show that any segment does nothing. Check the "
                "provider's content filter, the model's name and `max_tokens`."
            )
            yield Caution(code="no_answers", message=message)
            return
        if self.unscored_blanks:
            message = (
                f"On {model}, {self.unscored_blanks:,} of {self._answered.total():,} replies are "
                "blank and count as missing, in scenarios where the full prompt got a blank. "
                "Check the provider's content filter and `max_tokens`."
            )
            yield Caution(code="blank_replies", message=message)
        if self._repeats_itself == {True}:
            message = (
                f"On {model}, the full prompt got the same reply to every scenario, so the model "
                "may not be reading the request. Read the reply, and check the provider's address "
                "and that the scenarios call for different answers."
            )
            yield Caution(code="same_reply", message=message)
