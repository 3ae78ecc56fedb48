"""A model's files: from the folder that the user names, else from the Hugging Face hub."""

from collections.abc import Sequence
from pathlib import Path

from ablatio.errors import Unavailable


def model_files(repo: str, names: Sequence[str], folder: Path | None, variable: str) -> list[Path]:
    """`variable` is the setting that gave `folder`. Files at hand cost no network request."""
    if folder is None:
        return hub_files(repo, names, f"set {variable} to a folder with {', '.join(names)}")
    paths = [folder.expanduser() / name for name in names]
    if missing := [name for name, path in zip(names, paths, strict=True) if not path.is_file()]:
        raise Unavailable(
            f"{variable} names {folder}, which lacks {', '.join(missing)}. "
            f"Put the files of {repo} there, or unset {variable} to download them."
        )
    return paths


def hub_files(repo: str, names: Sequence[str], alternative: str) -> list[Path]:
    """`alternative` is what the user is told to do if the download fails."""
    return [_from_hub(repo, name, alternative) for name in names]


def _from_hub(repo: str, name: str, alternative: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(repo, name), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repo, name))
    except Exception as error:  # The hub's client lets its transports' errors through.
        cause = str(error).strip().partition("\n")[0]
        raise Unavailable(
            f"can't download {repo} from the Hugging Face hub: {cause} Check the network and "
            f"the free disk space, or {alternative}."
        ) from None
