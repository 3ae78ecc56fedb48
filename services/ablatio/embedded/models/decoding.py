"""Generate tokens with the converted model, quickly and repeatably.

An analysis sends many near-copies of one request, and three short cuts use that. The attention
cache of a prompt's opening is kept for later prompts that open alike. The model checks a few
guessed tokens at a time, which costs little more than computing one. And a request that is
repeated at temperature 0 gets the reply that it got before.

None can change a reply. A token never sees the guesses after it. At temperature 0 the request
alone fixes how its tokens are grouped into runs of the model, so each is always computed in the
same place of a run of the same shape, and not even the rounding differs.
"""

from collections import OrderedDict, deque
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ablatio.embedded.models.conversion import WINDOW
from ablatio.embedded.models.runtime import open_session

CHUNK = 32
"""Prompts are read, and remembered, this many tokens at a time."""
REMEMBERED_TOKENS = 3_000
REMEMBERED_BYTES = 600_000_000
"""A token takes 80 kB in the 360M model, and 390 kB in the 1.7B one."""
REMEMBERED_REPLIES = 200
GUESS_FROM = (8, 4, 2, 1)
"""A guess is what last followed the same tokens: as many of them as can be matched."""
SURE_GUESS_FROM = (8, 4, 2)
"""What last followed a single token is too seldom drawn again to be worth checking."""

Tokens = tuple[int, ...]
Floats = NDArray[np.float32]


class Decoder:
    def __init__(self, model: Path, config: dict[str, Any]) -> None:
        self.context: int = config["max_position_embeddings"] - WINDOW
        self._config = config
        self._session = open_session(model)
        self._openings: OrderedDict[tuple[Tokens, ...], Floats] = OrderedDict()
        self._replies: deque[tuple[Tokens, Tokens]] = deque(maxlen=REMEMBERED_REPLIES)
        self._greedy = lru_cache(REMEMBERED_REPLIES)(self._generate)
        self._random = np.random.default_rng()

    def generate(self, system: Tokens, turns: Tokens, limit: int, temperature: float) -> Tokens:
        """At most `limit` tokens, of which the last is the end token if the reply is whole."""
        generate = self._generate if temperature else self._greedy
        return generate(system, turns, limit, temperature)

    def _generate(self, system: Tokens, turns: Tokens, limit: int, temperature: float) -> Tokens:
        self._make_room(len(system) + len(turns) + limit + WINDOW)
        self._read([*_chunks(system), *_chunks(turns[:-1])])
        guesser = _Guesser(system + turns)
        for earlier_turns, reply in self._replies:
            if earlier_turns == turns:
                guesser.learn(turns[-max(GUESS_FROM) :] + reply)
        text = [*system, *turns]
        tokens = (
            self._sample(text, guesser, temperature) if temperature else self._best(text, guesser)
        )
        reply = tuple(islice(tokens, limit))
        self._replies.append((turns, reply))
        return reply

    def _read(self, chunks: list[Tokens]) -> None:
        most = min(REMEMBERED_TOKENS, REMEMBERED_BYTES // self._cache[..., 0, :].nbytes)
        start = 0
        for count, chunk in enumerate(chunks, 1):
            opening = tuple(chunks[:count])
            place = self._cache[..., start : start + len(chunk), :]
            if opening in self._openings:
                place[:] = self._openings[opening]
                self._openings.move_to_end(opening)
            else:
                self._run(chunk, start)
                # The end of a longer prompt would only push out its own beginning.
                if start + len(chunk) <= most:
                    self._openings[opening] = place.copy()
            start += len(chunk)
            while sum(len(kept[-1]) for kept in self._openings) > most:
                self._openings.popitem(last=False)

    def _best(self, text: list[int], guesser: "_Guesser") -> Iterator[int]:
        """The likeliest tokens. Runs start every WINDOW tokens, whatever the guesses were."""
        start = len(text) - 1
        while True:
            window = guesser.extended(text, start + WINDOW)[start:]
            logits = self._run(window, start)
            for row in range(len(text) - 1 - start, WINDOW):
                text.append(int(np.argmax(logits[row])))
                yield text[-1]
                if text[-1] == self._config["eos_token_id"]:
                    return
                if row == WINDOW - 1:
                    start += WINDOW
                elif text[-1] != window[row + 1]:
                    break

    def _sample(self, text: list[int], guesser: "_Guesser", temperature: float) -> Iterator[int]:
        """Random tokens. Rounding is of no account here, so a run holds only what is new."""
        while True:
            guesses = guesser.sure_guesses(text, WINDOW - 1)
            logits = self._run([text[-1], *guesses], len(text) - 1)
            for row, guess in zip(logits, [*guesses, None], strict=True):
                text.append(self._pick(row, temperature))
                yield text[-1]
                if text[-1] == self._config["eos_token_id"]:
                    return
                if text[-1] != guess:
                    break

    def _pick(self, logits: Floats, temperature: float) -> int:
        # The largest after adding Gumbel noise is a draw from the softmax.
        return int(np.argmax(logits + temperature * self._random.gumbel(size=len(logits))))

    def _make_room(self, tokens: int) -> None:
        """Give the model an attention cache that it fills in place."""
        layers, heads = self._config["num_hidden_layers"], self._config["num_key_value_heads"]
        width = self._config["hidden_size"] // self._config["num_attention_heads"]
        self._binding = self._session.io_binding()
        self._cache = np.zeros((2 * layers, 1, heads, tokens, width), np.float32)
        for number, part in enumerate(self._cache):
            memory = ("cpu", 0, np.float32, part.shape, part.ctypes.data)
            self._binding.bind_input(f"past{number}", *memory)
            self._binding.bind_output(f"present{number}", *memory)

    def _run(self, tokens: Sequence[int], start: int) -> Floats:
        """The logits after each of the last WINDOW tokens."""
        end = start + len(tokens)
        logits = np.empty((1, min(len(tokens), WINDOW), self._config["vocab_size"]), np.float32)
        inputs = {
            "tokens": np.array([tokens], np.int64),
            "last_position": np.array([end - 1], np.int32),
            "length": np.array(end, np.int32),
        }
        for name, values in inputs.items():
            self._binding.bind_cpu_input(name, values)
        self._binding.bind_output("logits", "cpu", 0, np.float32, logits.shape, logits.ctypes.data)
        self._session.run_with_iobinding(self._binding)
        return logits.reshape(logits.shape[1:])


class _Guesser:
    def __init__(self, prompt: Tokens) -> None:
        self._next: dict[Tokens, int] = {}
        self.learn(prompt)

    def learn(self, text: Tokens) -> None:
        for at in range(1, len(text)):
            for length in GUESS_FROM:
                self._next[text[max(at - length, 0) : at]] = text[at]

    def extended(self, text: list[int], length: int) -> list[int]:
        text = text.copy()
        while len(text) < length:
            text.append(self._guess(text, GUESS_FROM) or 0)
        return text

    def sure_guesses(self, text: list[int], most: int) -> list[int]:
        guesses: list[int] = []
        while len(guesses) < most and (guess := self._guess(text + guesses, SURE_GUESS_FROM)):
            guesses.append(guess)
        return guesses

    def _guess(self, text: list[int], lengths: Sequence[int]) -> int | None:
        endings = (tuple(text[-count:]) for count in lengths)
        return next((self._next[end] for end in endings if end in self._next), None)


def _chunks(tokens: Tokens) -> list[Tokens]:
    return [tokens[start : start + CHUNK] for start in range(0, len(tokens), CHUNK)]
