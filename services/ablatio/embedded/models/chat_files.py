"""A chat model's files, downloaded and converted on first use."""

import hashlib
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from ablatio.config import settings
from ablatio.embedded.cache import cache_folder, locked
from ablatio.embedded.models.hub import hub_files, model_files
from ablatio.errors import Unavailable

MODEL = "SmolLM2-360M-Instruct"
"""The demo's model, and the one whose files ABLATIO_LOCAL_MODEL can name."""
MODELS = (MODEL, "SmolLM2-1.7B-Instruct")
PUBLISHER = "HuggingFaceTB"
FILES = ("config.json", "tokenizer.json", "model.safetensors")
FORMAT = 2
"""Raise it with any change to the conversion, so that earlier ones are not used."""


@dataclass(frozen=True)
class ChatFiles:
    model: str
    config: Path
    tokenizer: Path
    checkpoint: Path
    graph: Path
    version: str
    """It differs whenever the weights do."""


def chat_files(model: str = MODEL) -> ChatFiles:
    repo = f"{PUBLISHER}/{model}"
    config, tokenizer, checkpoint = (
        model_files(repo, FILES, settings().local_model, "ABLATIO_LOCAL_MODEL")
        if model == MODEL
        else hub_files(
            repo, FILES, "copy its folder in ~/.cache/huggingface/hub from a machine that can"
        )
    )
    cache = cache_folder() / "models"
    try:
        found = checkpoint.stat()
        source = (
            FORMAT,
            checkpoint.resolve(),
            found.st_size,
            found.st_mtime_ns,
            config.read_text(),
        )
        folder = cache / hashlib.sha256(repr(source).encode()).hexdigest()[:16]
        if not folder.exists():
            with locked(cache / "convert.lock"):
                if not folder.exists():
                    _convert(model, config, checkpoint, folder)
        version = (folder / "version").read_text()
    except OSError as error:
        raise Unavailable(
            f"can't prepare the local model in {cache}: {error}. It needs "
            f"{'500 MB' if model == MODEL else '2 GB'} there; XDG_CACHE_HOME chooses another place."
        ) from None
    except (KeyError, ValueError, OverflowError, MemoryError) as error:
        raise Unavailable(
            f"the files in {checkpoint.parent} are damaged or are not those of {repo} "
            f"({error!r}). Delete them and download the model again."
        ) from None
    return ChatFiles(model, config, tokenizer, checkpoint, folder / "model.onnx", version)


def _convert(model: str, config: Path, checkpoint: Path, folder: Path) -> None:
    from ablatio.embedded.models.conversion import convert

    draft = folder.with_name("draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    convert(json.loads(config.read_bytes()), checkpoint, draft)
    with checkpoint.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    (draft / "version").write_text(f"{model}-{digest[:8]}-int8.{FORMAT}")
    draft.rename(folder)
