"""Runs a frozen transformer over sentences."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from instability.errors import InputError
from instability.machine.device import to_device, to_numpy
from instability.models.fast_layers import speed_up
from instability.models.loop import batches_by_length

_BATCH = 64
_TEXTS_AT_ONCE = 16
_PROMPT_NAMES = {None: (), "query": ("query",), "document": ("document", "passage", "corpus")}


def token_states(
    model: Any, sentences: Sequence[Sequence[int]], device: str
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of sentence positions, and the last layer's output for them: (batch, length, width)."""
    lengths = np.array([len(ids) for ids in sentences])
    model.eval()
    for members in batches_by_length(lengths, np.arange(len(sentences)), _BATCH):
        ids = to_device(np.array([sentences[i] for i in members], np.int64), device)
        with torch.no_grad():
            states = model(input_ids=ids, attention_mask=torch.ones_like(ids)).last_hidden_state
        yield members, to_numpy(states)


class Encoder:
    """A pretrained encoder in a folder, with the pooling, length and prompts that its files give.

    Without sentence-transformers files, a text's vector is the mean over its tokens.
    """

    def __init__(self, folder: Path, device: str = "cpu", name: str = "") -> None:
        from sentence_transformers import SentenceTransformer
        from sentence_transformers.sentence_transformer.modules import Pooling

        self.name = name or str(folder)
        with self._explained("cannot be loaded as an encoder"):
            self._model = SentenceTransformer(
                str(folder),
                device=device,
                trust_remote_code=False,
                local_files_only=True,
                model_kwargs={"use_safetensors": True, "dtype": torch.float32},
            )
            if not (folder / "modules.json").exists():  # the library would take a decoder's last token
                self._model[1] = Pooling(self._model[0].get_embedding_dimension(), "mean")
            for module in self._model.modules():
                if hasattr(module, "auto_model"):
                    _require_whole(module.auto_model, module.tokenizer)
                    module.tokenizer.pad_token = module.tokenizer.pad_token or module.tokenizer.eos_token
        speed_up(self._model, device)

    def encode(self, texts: Sequence[str], role: str | None = None, prompt: str | None = None) -> np.ndarray:
        """(n, width). `role` is "query" or "document". A `prompt` replaces the model's own for that role."""
        if prompt is None:
            own = map(self._model.prompts.get, (*_PROMPT_NAMES[role], self._model.default_prompt_name))
            prompt = next(filter(None, own), "")
        encode = getattr(self._model, f"encode_{role}" if role else "encode")
        with self._explained("failed to encode the texts"):
            return encode(list(texts), prompt=prompt, batch_size=_TEXTS_AT_ONCE, show_progress_bar=False)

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
            raise InputError(f"{self.name} {failure}: {cause}") from None


def _require_whole(model: Any, tokenizer: Any) -> None:
    """transformers fills in missing weights at random, and a missing vocabulary with special tokens."""
    _, found = type(model).from_pretrained(
        model.name_or_path, config=model.config, use_safetensors=True, output_loading_info=True
    )
    # No pooling reads BERT's pooler, and masked language models are saved without it.
    if missing := sorted(key for key in found["missing_keys"] if not key.startswith("pooler.")):
        raise ValueError(
            f"it lacks {len(missing)} of its weights, which would be random, such as {missing[0]}."
        )
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise ValueError("its tokenizer's vocabulary is missing.")


def encode_sentences(folder: Path, texts: Sequence[str], device: str = "cpu") -> np.ndarray:
    return Encoder(folder, device).encode(texts)
