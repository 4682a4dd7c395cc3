"""TransE as the paper's authors train it: a true triple has a small ‖head/‖head‖ + relation − tail/‖tail‖‖₁."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from instability.errors import InputError
from instability.models.compiled import compiled
from instability.models.lanes import prefetch
from instability.models.triple_draws import TripleDraws

# Triples come in random order, so their rows are fetched from memory this many steps ahead.
_LOOK_AHEAD = 2


@dataclass(frozen=True)
class TransE:
    """A stored entity keeps its own length. Distances and ranks are those of the `normalised` model."""

    entities: np.ndarray
    relations: np.ndarray

    def normalised(self) -> "TransE":
        return TransE(_units_and_lengths(self.entities)[0], self.relations)

    def distances(self, triples: np.ndarray) -> np.ndarray:
        heads, relations, tails = triples.T
        gaps = self.entities[heads].astype(np.float64) + self.relations[relations] - self.entities[tails]
        return np.abs(gaps).sum(axis=1)


def _units_and_lengths(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows)).clip(1e-12)
    return rows / lengths[:, None], lengths


def initial_model(entities: int, relations: int, dim: int, seed: int) -> TransE:
    """Xavier's uniform start, so a large graph's vectors are far shorter than 1."""
    random = np.random.default_rng(seed)
    return TransE(
        *(
            (random.uniform(-1, 1, (rows, dim)) * np.sqrt(6 / (rows + dim))).astype(np.float32)
            for rows in (entities, relations)
        )
    )


def train_epoch(
    model: TransE, batches: tuple[np.ndarray, ...], rate: float, margin: float, device: str | None = None
) -> float:
    """SGD on each batch's summed margin loss, in place. `batches` is one of `TripleDraws`' epochs."""
    units, lengths = _units_and_lengths(model.entities)
    arguments: tuple = (units, lengths, model.relations, *batches, np.float32(rate), np.float32(margin))
    if device is None:
        loss = _sgd_epoch(*arguments)
    else:
        from instability.models.transe_torch import sgd_epoch

        loss = sgd_epoch(*arguments, device=device)
    np.multiply(units, lengths[:, None], out=model.entities)
    return loss


def train_transe(
    model: TransE,
    triples: np.ndarray,
    seed: int,
    validate: Callable[[TransE], float],
    *,
    rate: float,
    margin: float,
    batches: int,
    epochs: int,
    check_every: int,
    patience: int,
    draws: str = "plain",
    device: str | None = None,
) -> tuple[TransE, list[float]]:
    """The model at its lowest `validate` score, and each check's score. It stops after `patience` checks in vain."""
    drawn = TripleDraws(triples, len(model.entities), batches)
    epoch_of = drawn.keyed if draws == "keyed" else drawn.plain
    scores, best = list[float](), model
    for epoch in range(1, epochs + 1):
        if not np.isfinite(train_epoch(model, epoch_of(seed, epoch), rate, margin, device)):
            raise InputError(f"training diverged in epoch {epoch}; lower kge_rates")
        if epoch % check_every == 0 or epoch == epochs:
            scores.append(validate(model.normalised()))
            checks_since_best = len(scores) - 1 - int(np.argmin(scores))
            if checks_since_best == 0:
                best = TransE(model.entities.copy(), model.relations.copy())
            elif checks_since_best >= patience:
                break
    return best, scores


@compiled
def _sgd_epoch(
    units: np.ndarray,
    lengths: np.ndarray,
    relations: np.ndarray,
    true: np.ndarray,
    false: np.ndarray,
    edges: np.ndarray,
    rate: np.float32,
    margin: np.float32,
) -> float:
    """An entity is `units[e] * lengths[e]`, so that scoring a triple normalises nothing."""
    dim, total = units.shape[1], 0.0
    unit_slopes, relation_slopes = np.zeros_like(units), np.zeros_like(relations)
    touched, signs = np.zeros(len(units), np.bool_), np.empty(dim, np.float32)
    for batch in range(len(edges) - 1):
        for row in range(edges[batch], edges[batch + 1]):
            ahead = min(row + _LOOK_AHEAD, len(true) - 1)
            prefetch(units, true[ahead, 0])
            prefetch(units, true[ahead, 2])
            prefetch(units, false[ahead, 2 if false[ahead, 0] == true[ahead, 0] else 0])
            h, r, t, false_h, false_t = true[row, 0], true[row, 1], true[row, 2], false[row, 0], false[row, 2]
            loss = margin
            for i in range(dim):
                loss += abs(units[h, i] + relations[r, i] - units[t, i])
                loss -= abs(units[false_h, i] + relations[r, i] - units[false_t, i])
            if loss <= 0:
                continue
            total += float(loss)
            for head, tail, direction in ((h, t, np.float32(1)), (false_h, false_t, np.float32(-1))):
                for i in range(dim):
                    signs[i] = direction if units[head, i] + relations[r, i] > units[tail, i] else -direction
                for i in range(dim):
                    unit_slopes[head, i] += signs[i]
                for i in range(dim):
                    unit_slopes[tail, i] -= signs[i]
                for i in range(dim):
                    relation_slopes[r, i] += signs[i]
                touched[head] = touched[tail] = True
        for r in range(len(relations)):
            for i in range(dim):
                relations[r, i] -= rate * relation_slopes[r, i]
                relation_slopes[r, i] = 0
        for e in range(len(units)):
            if touched[e]:
                # Through the normalisation, a slope loses its part along the entity, and is divided by its length.
                touched[e], along, square = False, np.float32(0), np.float32(0)
                for i in range(dim):
                    along += units[e, i] * unit_slopes[e, i]
                step = rate / (lengths[e] * lengths[e])
                for i in range(dim):
                    units[e, i] -= step * (unit_slopes[e, i] - along * units[e, i])
                    unit_slopes[e, i] = 0
                for i in range(dim):
                    square += units[e, i] * units[e, i]
                growth = np.sqrt(square)
                lengths[e] *= growth
                for i in range(dim):
                    units[e, i] /= growth
    return total / len(true)
