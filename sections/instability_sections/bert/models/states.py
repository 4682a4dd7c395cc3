"""The last layer's token vectors of a frozen network, for sentences that are already cut into pieces."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from instability.machine.device import to_device, to_numpy
from instability_sections.words.models.loop import batches_by_length

_BATCH = 64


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
