"""Learns a model's rate limit from its refusals, where nobody has stated it.

On a refusal the limit is taken to be the rate that was just being accepted. The pace drops a little
below that, lingers near it, and then climbs ever faster in case the limit has risen: the curve of
TCP CUBIC, which keeps refusals rare without giving much of the limit away.
"""

from collections import deque
from typing import NamedTuple

BACK_OFF = 0.1
RECOVERY_SECONDS = 6.0
RECOVERY_A_SECOND_HELD = 15
"""A refusal with a Retry-After stops everything for a while, so it must be provoked less often."""
LONGEST_RECOVERY_SECONDS = 60.0
LOWEST_RATE = 0.05
"""Requests a second."""
STEEPEST_FALL = 4
"""Within `MEMORY_SECONDS`, so that refusals which ignore the pace can't bring it to a halt."""
MEMORY_SECONDS = 60.0
RECENT_WINDOWS = 2
"""Requests that left in bursts make one look at the accepted rate too low, so the best is taken."""


class _Sample(NamedTuple):
    time: float
    sent: float
    refused: float


class PaceLearner:
    def __init__(self, now: float, limit: float | None = None) -> None:
        self.limit = limit
        self._refused_at, self._recovery_seconds = now, RECOVERY_SECONDS
        self._samples: deque[_Sample] = deque()
        self._accepted: deque[tuple[float, float]] = deque()
        self._peak, self._peak_at = 0.0, now

    def rate(self, now: float) -> float | None:
        """Requests a second; None while nothing has been refused."""
        if self.limit is None:
            return None
        recovery = (now - self._refused_at) / self._recovery_seconds - 1
        return self.limit * (1 + BACK_OFF * recovery**3)

    def observe(
        self, now: float, sent: float, refused: float, tolerated: float = 0.0, held: float = 0.0
    ) -> None:
        """Take in the running totals. Refusals up to the share `tolerated` count as jitter."""
        samples = self._samples
        if samples and sent < samples[-1].sent:  # Redis was wiped.
            samples.clear()
        newly_refused = bool(samples) and refused > samples[-1].refused
        samples.append(_Sample(now, sent, refused))
        # A slow pace needs a longer look, to hold a few requests.
        window = max(1.0, 10 / self.limit) if self.limit else 1.0
        while len(samples) > 1 and samples[1].time <= now - window:
            samples.popleft()
        sent, refused = sent - samples[0].sent, refused - samples[0].refused
        self._accepted.append((now, (sent - refused) / max(1.0, now - samples[0].time)))
        while self._accepted[0][0] < now - RECENT_WINDOWS * window:
            self._accepted.popleft()
        if not newly_refused or refused <= tolerated * sent:
            return
        accepted = max(rate for _, rate in self._accepted)
        if accepted <= 0 and self.limit is None:
            return  # Refused from the start: that says nothing about a rate.
        if accepted > self._peak or now - self._peak_at > MEMORY_SECONDS:
            self._peak, self._peak_at = max(accepted, self.limit or 0), now
        self.limit = max(accepted, self._peak / STEEPEST_FALL, LOWEST_RATE)
        self._refused_at = now
        recovery = RECOVERY_SECONDS + RECOVERY_A_SECOND_HELD * held
        self._recovery_seconds = min(recovery, LONGEST_RECOVERY_SECONDS)
