"""What remembering saves the local model on the demo's first round; it must change no reply."""

import json
import time
from importlib.resources import files

import yaml

from ablatio.embedded.models.chat_files import chat_files
from ablatio.embedded.models.chat_process import ChatModel
from ablatio.embedded.models.decoding import Decoder


def main() -> None:
    demo = yaml.safe_load((files("ablatio.cli") / "demo.yaml").read_text())
    segments = [segment["text"] for segment in demo["segments"]]
    model_files = chat_files()
    prompt = ChatModel(model_files).prompt
    requests = [
        prompt("\n".join(text for text in segments if text != cut), [["user", scenario["input"]]])
        for cut in [None, *segments]
        for scenario in demo["scenarios"]
    ]
    config = json.loads(model_files.config.read_text())
    remembering, forgetful = (Decoder(model_files.graph, config) for _ in range(2))

    # In turns, so that other load on the machine falls on both alike.
    seconds = {remembering: 0.0, forgetful: 0.0}
    tokens = same = 0
    for system, turns in requests:
        forgetful._openings.clear()
        forgetful._replies.clear()
        forgetful._greedy.cache_clear()
        replies = []
        for decoder in seconds:
            started = time.perf_counter()
            replies.append(decoder.generate(system, turns, demo["max_tokens"], temperature=0))
            seconds[decoder] += time.perf_counter() - started
        tokens += len(replies[0])
        same += replies[0] == replies[1]

    print(f"{len(requests)} calls, {tokens} tokens out, {same} replies the same both ways")
    print(f"each call from scratch:    {seconds[forgetful]:.1f} s")
    print(f"remembering earlier calls: {seconds[remembering]:.1f} s")
    print(f"{seconds[forgetful] / seconds[remembering]:.1f} times as fast")


if __name__ == "__main__":
    main()
