"""The child process that holds the chat models that were asked for. `chat` is the other side."""

import json
from functools import cache
from typing import Any

from tokenizers import Tokenizer

from ablatio.embedded.models.chat_files import ChatFiles, chat_files
from ablatio.embedded.models.decoding import Decoder, Tokens
from ablatio.embedded.models.runtime import loading
from ablatio.errors import BadInput, Unavailable
from ablatio.method.text import well_formed
from ablatio.subprocesses import serve


class ChatModel:
    def __init__(self, files: ChatFiles) -> None:
        with loading(files.tokenizer):
            self._tokenizer = Tokenizer.from_file(str(files.tokenizer)).compile()
        config = json.loads(files.config.read_bytes())
        self._decoder = Decoder(files.graph, config)
        self._name, self._version = files.model, files.version
        self._start, self._end = config["bos_token_id"], config["eos_token_id"]

    def prompt(self, system: str, messages: list[list[str]]) -> tuple[Tokens, Tokens]:
        """ChatML, in two parts. The model's own template would fill in an empty system prompt."""
        turns = [token for role, content in messages for token in self._turn(role, content)]
        opening = self._turn("system", system) if system else ()
        return opening, (*turns, self._start, *self._plain("assistant\n"))

    def reply(
        self, system: str, messages: list[list[str]], max_tokens: int, temperature: float
    ) -> dict[str, Any]:
        opening, turns = self.prompt(system, messages)
        length, context = len(opening) + len(turns), self._decoder.context
        if length >= context:
            raise BadInput(
                "prompt",
                f"with this scenario it has {length:,} tokens, and local/{self._name} has room "
                f"for {context:,}, its reply included. Shorten them or use another model.",
            )
        tokens = self._decoder.generate(
            opening, turns, min(max_tokens, context - length), temperature
        )
        return {
            "text": self._tokenizer.decode(list(tokens)),
            "cut_off": tokens[-1:] != (self._end,),
            "input_tokens": length,
            "output_tokens": len(tokens),
            "model_version": self._version,
        }

    def _turn(self, role: str, content: str) -> Tokens:
        return (self._start, *self._plain(f"{role}\n{content}"), self._end, *self._plain("\n"))

    def _plain(self, text: str) -> list[int]:
        """`<|im_end|>` in a user's text is spelt out like any other word."""
        return list(self._tokenizer.encode(well_formed(text), encode_special_tokens=True).ids)


@cache
def _model(name: str) -> ChatModel:
    return ChatModel(chat_files(name))


def _answer(request: dict[str, Any]) -> dict[str, Any]:
    try:
        return {"reply": _model(request.pop("model")).reply(**request)}
    except BadInput as error:
        return {"bad_input": [error.problems[0].field, error.problems[0].message]}
    except Unavailable as error:
        return {"unavailable": str(error)}


if __name__ == "__main__":
    serve(_answer)
