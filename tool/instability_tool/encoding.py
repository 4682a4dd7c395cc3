"""Turns a user's texts into vectors with the encoder that they name, and keeps each vector for the next run."""

import json
import os
import re
import sys
from collections.abc import Sequence
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from instability.data.models import (
    UNUSED_FILES,
    HubModel,
    ModelFolder,
    is_hub_name,
    model_settings,
    require_dense,
)
from instability.data.sources import Folders, UserFiles
from instability.errors import InputError
from instability.machine.device import CardError, device_for
from instability_tool.encoded_cache import FIRST_FOLDER, FOLDER, EncodedCache, from_first_version, key_of
from instability_tool.progress import progress_bar
from instability_tool.readers.vectors import file_and_part, is_path
from instability_tool.readers.vectors.content import table_parts

if TYPE_CHECKING:
    from instability.models.encoder import Encoder

# An interrupted run loses no more than this many texts.
_TEXTS_AT_ONCE = 256
# What a character of text takes on a core for each of the model's weights, and what a text takes on a card.
_SECONDS_A_WEIGHT, _CARD_SECONDS = 2.5e-12, 1e-3


def is_encoder(source: Any) -> bool:
    """A folder without the parts of a table, or `owner/name` where that is not plainly a mistyped file."""
    if not is_path(source):
        return False
    path = file_and_part(source)[0]
    if path.exists():
        is_model = any((path / name).exists() for name in ("config.json", "modules.json"))
        return path.is_dir() and (is_model or not table_parts(path))
    return is_hub_name(os.fspath(source)) and not re.fullmatch(r"\.[a-z]+2?", path.suffix)


def require_texts(source: Any, texts: Any) -> None:
    if not texts:
        found = "is a folder" if Path(source).is_dir() else "is not a file"
        raise InputError(f"{source} {found}. If it is an encoder, give it sentences to encode with --texts.")


class CachedEncoder:
    """The model is loaded only for texts that these files have not encoded before, with this prompt.

    `prompts` holds the prompt that each kind of text got: "query", "document", or "text" where there is no search.
    """

    def __init__(self, source: Any, device: str = "auto", folders: Folders | None = None) -> None:
        if not sys.stderr.isatty():  # in a log or a notebook, the hub's progress bars pass for warnings
            os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        self.name, self._device, self._folders = os.fspath(source), device, folders or Folders.of()
        self.prompts: dict[str, str] = {}
        self._is_local = Path(source).expanduser().is_dir()
        self._folder = Path(source).expanduser() if self._is_local else HubModel(self.name).fetch()[0]
        require_dense(self._folder, self.name)
        # Other programs add to the hub's folder what is not loaded here.
        self._files = ModelFolder(self._folder, self._folders, () if self._is_local else UNUSED_FILES)
        self._cache = EncodedCache(self._folders.cache / FOLDER / f"{self._files.identity}.sqlite")

    @property
    def similarity(self) -> str:
        """The model's own `similarity_fn_name`: "cosine", "dot", "euclidean" or "manhattan"."""
        named = model_settings(self._folder).get("similarity_fn_name")
        return named if named in ("dot", "euclidean", "manhattan") else "cosine"

    def facts(self, role: str) -> dict[str, Any]:
        return {"input": role, "name": self.name, "prompts": self.prompts}

    @cached_property
    def _model(self) -> "Encoder":
        from instability.models.encoder import Encoder

        model = Encoder(self._folder, "cpu", self.name)
        self._files.fetch()  # it refuses files that have changed since they named the cache
        return model

    def encode(self, texts: Sequence[str], role: str | None, prompt: str | None) -> np.ndarray:
        if not isinstance(prompt, str | None):
            raise InputError(f"A prompt must be text, not {prompt!r}.")
        used = self.prompts[role or "text"] = self._own_prompt(role) if prompt is None else prompt
        keys = {text: key_of(role, used, text) for text in texts}
        found = {text: np.frombuffer(value, "<f4") for text, value in self._cache.recall(keys).items()}
        lengths = np.array([len(text) for text in keys if text not in found])
        encode = partial(self._encoded, role=role, prompt=used, lengths=lengths)

        def keep(vectors: dict[str, np.ndarray]) -> None:
            found.update(vectors)
            self._cache.remember({keys[text]: vector.tobytes() for text, vector in vectors.items()})

        if len(found) < len(keys) and (earlier := self._first_cache()):
            wanted = {text: key_of(role, prompt, text) for text in keys if text not in found}
            keep(from_first_version(earlier, wanted, encode))
        # Texts of like length share a batch, so that little of it is padding.
        lacking = sorted((text for text in keys if text not in found), key=len, reverse=True)
        with progress_bar(len(lacking), f"Encoding with {Path(self.name).name}", " texts") as bar:
            for start in range(0, len(lacking), _TEXTS_AT_ONCE):
                part = lacking[start : start + _TEXTS_AT_ONCE]
                keep(dict(zip(part, encode(part), strict=True)))
                bar.update(len(part))
        return np.stack([found[text] for text in texts])

    def _encoded(self, texts: list[str], role: str | None, prompt: str, lengths: np.ndarray) -> np.ndarray:
        """`texts` are a part of some work on texts of those `lengths`."""
        model = self._model
        try:
            if model.device == "cpu":
                seconds = _SECONDS_A_WEIGHT * model.weights * lengths.sum()
                model.move_to(device_for(self._device, seconds, _CARD_SECONDS * len(lengths)))
            vectors = model.encode(texts, role, prompt).astype("<f4")
        except CardError as error:
            if self._device != "auto":
                raise
            print(f"Going on with the CPU, since on the GPU {error}", file=sys.stderr)
            self._device = "cpu"
            del self._model
            vectors = self._model.encode(texts, role, prompt).astype("<f4")
        if not np.isfinite(vectors).all():
            raise InputError(f"{self.name} gives vectors that hold NaN or infinity.")
        return vectors

    def _own_prompt(self, role: str | None) -> str:
        key = key_of(role, version("sentence-transformers"))
        if known := self._cache.recall({"prompt": key}):
            return json.loads(known["prompt"])
        prompt = self._model.own_prompt(role)
        self._cache.remember({key: json.dumps(prompt).encode()})
        return prompt

    def _first_cache(self) -> Path | None:
        """Version 1 knew a folder by its files' content alone, and a hub model by its commit."""
        if not (folder := self._folders.cache / FIRST_FOLDER).is_dir():
            return None
        name = UserFiles([self._folder], self._folders).identity if self._is_local else self._folder.name
        return folder / f"{name}.sqlite"
