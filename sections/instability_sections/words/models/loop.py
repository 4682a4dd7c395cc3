"""The one training loop of the neural models."""

import copy
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from instability.errors import InputError
from instability.machine.device import make_torch_repeatable
from instability.machine.files import replacing

_OPTIMIZERS = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam, "adamw": torch.optim.AdamW}


@dataclass(frozen=True)
class Plateau:
    """Cuts the rate by `anneal` after more than `patience` epochs with no better score, down to `min_rate`."""

    patience: int
    anneal: float
    min_rate: float


def build(make: Callable[[], Any], seed: int, device: str) -> Any:
    """A model whose first weights depend on `seed` alone, whatever the device."""
    make_torch_repeatable(seed)
    with torch.device("cpu"):
        model = make()
    return model.to(device)


def batches_by_length(
    lengths: np.ndarray, among: np.ndarray, size: int, random: Any = None
) -> list[np.ndarray]:
    """Batches of the sentences `among` in which all have one length, so that none needs padding."""
    among = among if random is None else random.permutation(among)
    groups = (among[lengths[among] == length] for length in np.unique(lengths[among]))
    batches = [group[start : start + size] for group in groups for start in range(0, len(group), size)]
    return batches if random is None else [batches[i] for i in random.permutation(len(batches))]


def fit(
    model: torch.nn.Module,
    losses: Callable[[np.random.Generator, int], Iterable[torch.Tensor]],
    *,
    optimizer: str,
    rate: float,
    epochs: int,
    seed: int,
    clip_norm: float | None = None,
    score: Callable[[], float] | None = None,
    plateau: Plateau | None = None,
    rate_factors: Sequence[float] | None = None,
    checkpoint: Path | None = None,
    checkpoint_seconds: float = 60,
) -> dict[str, list[float]]:
    """Trains `model`, and returns each epoch's mean "losses" and its "scores".

    `losses(random, epoch)` yields one epoch's losses, a batch each. With `plateau`, the model ends as it was at
    its highest score. Each epoch seeds itself, so a run that resumes from `checkpoint` ends the same.
    """
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    stepper = _OPTIMIZERS[optimizer](parameters, rate, fused=True)
    state: dict[str, Any] = {"losses": [], "scores": [], "rate": rate, "stale": 0, "best": None}
    if checkpoint and (saved := _read_checkpoint(checkpoint)):
        model.load_state_dict(saved.pop("model"))
        stepper.load_state_dict(saved.pop("optimizer"))
        state = saved
    saved_at = time.monotonic()
    for epoch in range(len(state["losses"]), epochs):
        random = np.random.default_rng([seed, 4, epoch])
        torch.manual_seed(int(random.integers(2**31)))
        stepper.param_groups[0]["lr"] = state["rate"] * (rate_factors[epoch] if rate_factors else 1)
        model.train()
        seen = []
        for loss in losses(random, epoch):
            stepper.zero_grad()
            loss.backward()
            if clip_norm:
                torch.nn.utils.clip_grad_norm_(parameters, clip_norm, foreach=True)
            stepper.step()
            seen.append(loss.detach())
        state["losses"].append(torch.stack(seen).mean().item())
        if not np.isfinite(state["losses"][-1]):
            raise InputError(f"training diverged in epoch {epoch + 1}; lower the learning rate")
        model.eval()
        if score:
            with torch.no_grad():
                state["scores"].append(score())
        if plateau and _anneal(state, model, plateau):
            break
        if checkpoint and time.monotonic() - saved_at >= checkpoint_seconds:
            with replacing(checkpoint) as temporary:
                torch.save(
                    {**state, "model": model.state_dict(), "optimizer": stepper.state_dict()}, temporary
                )
            saved_at = time.monotonic()
    if state["best"] is not None:
        model.load_state_dict(state["best"])
    model.eval()
    return {"losses": state["losses"], "scores": state["scores"]}


def _anneal(state: dict[str, Any], model: torch.nn.Module, plateau: Plateau) -> bool:
    """Returns whether training should stop."""
    *earlier, latest = state["scores"]
    if latest > max(earlier, default=-np.inf):
        state["best"], state["stale"] = copy.deepcopy(model.state_dict()), 0
        return False
    state["stale"] += 1
    if state["stale"] > plateau.patience:
        state["rate"], state["stale"] = state["rate"] * plateau.anneal, 0
        return state["rate"] < plateau.min_rate
    return False


def _read_checkpoint(path: Path) -> dict[str, Any] | None:
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except (OSError, RuntimeError, EOFError):
        return None  # absent or cut short: starting over gives the same model
