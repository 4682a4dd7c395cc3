"""Pretrained encoders as sources: a local folder, or a name on the Hugging Face hub."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from instability.data.sources import Folders, Source, UserFiles
from instability.errors import InputError

# Weights come as safetensors only, since loading the other formats unpickles.
_WANTED_FILES = ["*.json", "*.txt", "*.model", "model*.safetensors", "[0-9]*/model.safetensors"]
# The reference run's keys hold these names with no revision. In a study, they mean the weights that it used.
_STUDY_REVISIONS = {
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/all-MiniLM-L12-v2": "a50ef00143b4d5391434df20ae11632588ac25be",
}


@dataclass(frozen=True)
class HubModel(Source):
    """`owner/name`, or `owner/name@revision`. Only a revision pins the weights behind a job's key."""

    name: str
    default_revision: str | None = None

    @property
    def identity(self) -> str:
        return f"hub {self.name}"

    def fetch(self) -> list[Path]:
        from huggingface_hub import snapshot_download

        repository, _, revision = self.name.partition("@")
        wanted = revision or self.default_revision
        try:
            return [Path(snapshot_download(repository, revision=wanted, allow_patterns=_WANTED_FILES))]
        except Exception as error:  # the hub's client raises many kinds
            raise InputError(
                f"Could not get the encoder {self.name} from the Hugging Face hub: {str(error).splitlines()[0]}\n"
                "To supply it by hand, download its files into a folder, and give that folder in place of the name."
            ) from None


class ModelFolder(UserFiles):
    def __init__(self, folder: Path, folders: Folders) -> None:
        super().__init__([folder], folders)
        self.folder = folder.resolve()

    def fetch(self) -> list[Path]:
        super().fetch()
        return [self.folder]


def model_settings(folder: Path, file: str = "config_sentence_transformers.json") -> dict[str, Any]:
    """What one of a model's JSON files says, without the seconds that it takes to import torch."""
    try:
        return dict(json.loads((folder / file).read_bytes())) if (folder / file).exists() else {}
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"{folder / file} is damaged: {error}") from None


def is_hub_name(name: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*(@[\w./-]+)?", name))


def encoder_source(name: str, folders: Folders) -> Source:
    """Its `fetch` gives one path: the model's folder."""
    if folders.find(name).is_dir():
        return ModelFolder(folders.find(name), folders)
    if not is_hub_name(name):
        raise InputError(f"The encoder {name!r} is neither a folder nor a hub name of the form owner/name.")
    return HubModel(name, _STUDY_REVISIONS.get(name))
