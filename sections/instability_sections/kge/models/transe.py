"""TransE as the paper's authors train it: a true triple has a small ‖head/‖head‖ + relation − tail/‖tail‖‖₁."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from instability.errors import InputError
from instability.models.compiled import compiled
from instability.models.lanes import add_scaled, dot, l1_gap, padded, prefetch
from instability_sections.kge.models.draws import Epoch, TripleDraws

# Tails and false entities come in random order, so their rows are fetched from memory this many steps ahead.
_LOOK_AHEAD = 4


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


# Gives the model after those epochs.
Steps = Callable[[TransE, range], TransE]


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


def train_epochs(
    model: TransE, epochs: Iterable[Epoch], rate: float, margin: float, device: str | None = None
) -> TransE:
    """The model after SGD on each batch's summed margin loss."""
    units, lengths = _units_and_lengths(model.entities)
    units, relations, dim = padded(units), padded(model.relations), units.shape[1]
    if device is None:
        step = partial(_sgd_epoch, padded(0 * units), padded(0 * relations), padded(units[:1]))
    else:
        from instability_sections.kge.models.gpu import sgd_epoch

        step = partial(sgd_epoch, device=device)
    for epoch in epochs:
        if not np.isfinite(step(units, lengths, relations, *epoch, np.float32(rate), np.float32(margin))):
            raise InputError("training diverged; lower kge_rates")
    return TransE(units[:, :dim] * lengths[:, None], relations[:, :dim].copy())


def sgd_steps(
    triples: np.ndarray,
    entities: int,
    seed: int,
    rate: float,
    margin: float,
    batches: int,
    draws: str = "plain",
    device: str | None = None,
) -> Steps:
    drawn = TripleDraws(triples, entities, batches)
    epoch_of = partial(drawn.keyed if draws == "keyed" else drawn.plain, seed)
    return lambda model, epochs: train_epochs(model, map(epoch_of, epochs), rate, margin, device)


def train_transe(
    model: TransE,
    steps: Steps,
    validate: Callable[[TransE], float],
    epochs: int,
    check_every: int,
    patience: int,
) -> tuple[TransE, list[float]]:
    """The model at its lowest `validate` score, and each check's score. It stops after `patience` checks in vain."""
    scores, best = list[float](), model
    for done in range(0, epochs, check_every):
        model = steps(model, range(done, min(done + check_every, epochs)))
        scores.append(validate(model))
        checks_since_best = len(scores) - 1 - int(np.argmin(scores))
        if checks_since_best == 0:
            best = model
        elif checks_since_best >= patience:
            break
    return best, scores


@compiled
def _sgd_epoch(
    unit_slopes: np.ndarray,
    relation_slopes: np.ndarray,
    signs: np.ndarray,
    units: np.ndarray,
    lengths: np.ndarray,
    relations: np.ndarray,
    true: np.ndarray,
    false: np.ndarray,
    edges: np.ndarray,
    rate: np.float32,
    margin: np.float32,
) -> float:
    """In place. An entity is `units[e] * lengths[e]`, so scoring normalises nothing. The first three are scratch."""
    total, one = 0.0, np.float32(1)
    moved, moved_relations = np.zeros(len(units), np.bool_), np.zeros(len(relations), np.bool_)
    for batch in range(len(edges) - 1):
        for row in range(edges[batch], edges[batch + 1]):
            ahead = min(row + _LOOK_AHEAD, len(true) - 1)
            prefetch(units, true[ahead, 2])
            prefetch(units, false[ahead, 2 * (false[ahead, 0] == true[ahead, 0])])
            h, r, t, false_h, false_t = true[row, 0], true[row, 1], true[row, 2], false[row, 0], false[row, 2]
            near = l1_gap(units, h, relations, r, units, t)
            loss = margin + near - l1_gap(units, false_h, relations, r, units, false_t)
            if loss <= 0:
                continue
            total += float(loss)
            for head, tail, direction in ((h, t, one), (false_h, false_t, -one)):
                for i in range(units.shape[1]):
                    gap = units[head, i] + relations[r, i] - units[tail, i]
                    signs[0, i] = np.float32(gap > 0) - np.float32(gap < 0)
                add_scaled(unit_slopes, head, signs, 0, direction)
                add_scaled(unit_slopes, tail, signs, 0, -direction)
                add_scaled(relation_slopes, r, signs, 0, direction)
                moved[head] = moved[tail] = moved_relations[r] = True
        for r in np.flatnonzero(moved_relations):
            add_scaled(relations, r, relation_slopes, r, -rate)
            add_scaled(relation_slopes, r, relation_slopes, r, -one)
        for e in np.flatnonzero(moved):
            # Through the normalisation, a slope loses its part along the entity, and is divided by its length.
            add_scaled(unit_slopes, e, units, e, -dot(units, e, unit_slopes, e))
            add_scaled(units, e, unit_slopes, e, -rate / (lengths[e] * lengths[e]))
            growth = np.sqrt(dot(units, e, units, e))
            lengths[e] *= growth
            for i in range(units.shape[1]):
                units[e, i] /= growth
            add_scaled(unit_slopes, e, unit_slopes, e, -one)
        moved[:], moved_relations[:] = False, False
    return total / len(true)
