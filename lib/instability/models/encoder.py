"""Runs a pretrained encoder over texts."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

from instability.data.models import model_settings, require_dense
from instability.errors import InputError
from instability.machine.device import CardError, full_float32

_TEXTS_AT_ONCE = 16


class Encoder:
    """A pretrained encoder in a folder, with the pooling, length and prompts that its files give.

    Without sentence-transformers files, a text's vector is the mean over its tokens.
    """

    def __init__(self, folder: Path, device: str = "cpu", name: str = "") -> None:
        from sentence_transformers import SentenceTransformer
        from sentence_transformers.sentence_transformer.modules import Pooling

        self.name, self.device = name or str(folder), device
        require_dense(folder, self.name)
        with self._explained("cannot be loaded as an encoder"):
            self._model = SentenceTransformer(
                str(folder),
                device=device,
                trust_remote_code=False,
                local_files_only=True,
                model_kwargs={"use_safetensors": True, "dtype": torch.float32},
            )
            paths = [""] * len(self._model)
            if (folder / "modules.json").exists():
                paths = [entry["path"] for entry in json.loads((folder / "modules.json").read_bytes())]
            else:  # the library would take a decoder's last token
                self._model[1] = Pooling(self._model[0].get_embedding_dimension(), "mean")
            for module, path in zip(self._model, paths, strict=True):
                for part, place in _transformers(module, folder / path):
                    _require_whole(part.auto_model, part.tokenizer, place)
                    part.tokenizer.pad_token = part.tokenizer.pad_token or part.tokenizer.eos_token

    @property
    def weights(self) -> int:
        return sum(parameter.numel() for parameter in self._model.parameters())

    def move_to(self, device: str) -> None:
        self.device = device
        with self._explained(f"cannot be moved to {device}"):
            self._model.to(device)

    def encode(self, texts: Sequence[str], role: str | None = None, prompt: str | None = None) -> np.ndarray:
        """(n, width). `role` is "query" or "document". A `prompt` replaces the model's own for that role."""
        encode = getattr(self._model, f"encode_{role}" if role else "encode")
        with self._explained("failed to encode the texts"), full_float32(self.device):
            return encode(list(texts), prompt=prompt, batch_size=_TEXTS_AT_ONCE, show_progress_bar=False)

    def own_prompt(self, role: str | None) -> str:
        """The prompt that the library chooses for that role. It has no call that tells, so it is watched."""
        with patch.object(self._model, "preprocess", wraps=self._model.preprocess) as preprocess:
            self.encode(["text"], role)
        return preprocess.call_args.kwargs["prompt"] or ""

    @contextmanager
    def _explained(self, failure: str) -> Iterator[None]:
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        logging.getLogger("sentence_transformers").setLevel(logging.ERROR)
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:  # a damaged model fails in many ways
            needs_code = "trust_remote_code" in str(error)
            cause = "it needs code of its own, which is never run. Give its vectors." if needs_code else error
            kind = CardError if self.device != "cpu" and isinstance(error, RuntimeError) else InputError
            raise kind(f"{self.name} {failure}: {cause}") from None


def _transformers(module: Any, folder: Path) -> Iterator[tuple[Any, Path]]:
    """The module if it is a transformer, or those on a `Router`'s routes, each with the folder of its weights."""
    if hasattr(module, "sub_modules"):
        settings = model_settings(folder, "router_config.json") or model_settings(folder, "config.json")
        for route, names in settings["structure"].items():
            for part, name in zip(module.sub_modules[route], names, strict=True):
                yield from _transformers(part, folder / name)
    elif hasattr(module, "auto_model"):
        yield module, folder


def _require_whole(model: Any, tokenizer: Any, folder: Path) -> None:
    """transformers fills in missing weights at random, and a missing vocabulary with special tokens."""
    _, found = type(model).from_pretrained(
        folder, config=model.config, use_safetensors=True, output_loading_info=True
    )
    # No pooling reads BERT's pooler, and masked language models are saved without it.
    if missing := sorted(key for key in found["missing_keys"] if not key.startswith("pooler.")):
        raise ValueError(
            f"it lacks {len(missing)} of its weights, which would be random, such as {missing[0]}."
        )
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise ValueError("its tokenizer's vocabulary is missing.")
