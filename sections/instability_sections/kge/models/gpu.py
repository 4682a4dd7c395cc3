"""TransE's epoch and its ranking for a GPU. Each takes and gives what its compiled twin does."""

from itertools import pairwise

import numpy as np
import torch

from instability.machine.device import make_torch_repeatable, to_device, to_numpy

_DISTANCES_AT_ONCE = 2**25


def sgd_epoch(
    units: np.ndarray,
    lengths: np.ndarray,
    relations: np.ndarray,
    true: np.ndarray,
    false: np.ndarray,
    edges: np.ndarray,
    rate: float,
    margin: float,
    *,
    device: str,
) -> float:
    make_torch_repeatable()
    points, sizes, steps, triples = (
        to_device(a, device)
        for a in (units, lengths[:, None], relations, np.stack([true, false], dtype=np.int64))
    )
    directions, total = to_device(np.array([[1], [-1]], np.float32), device), torch.zeros((), device=device)
    for start, stop in pairwise(edges.tolist()):
        heads, kinds, tails = triples[:, start:stop].unbind(dim=2)
        moved, targets = points[heads] + steps[kinds], points[tails]
        losses = (float(margin) + (directions * (moved - targets).abs().sum(dim=2)).sum(dim=0)).clamp(min=0)
        # Slopes are sums of ±1, which are exact in any order.
        weights = directions * (losses > 0)
        signs = ((moved - targets).sign() * weights[:, :, None]).flatten(0, 1)
        ends = torch.cat([heads.flatten(), tails.flatten()])
        slopes = torch.zeros_like(points).index_add_(0, ends, torch.cat([signs, -signs]))
        steps -= float(rate) * torch.zeros_like(steps).index_add_(0, kinds.flatten(), signs)
        across = slopes - (slopes * points).sum(dim=1, keepdim=True) * points
        points = points - float(rate) / sizes**2 * across
        growth = points.norm(dim=1, keepdim=True)
        points, sizes = points / growth, sizes * growth
        total += losses.sum()
    units[:], lengths[:], relations[:] = to_numpy(points), to_numpy(sizes[:, 0]), to_numpy(steps)
    return total.item() / len(true)


def rank(
    entities: np.ndarray,
    points: np.ndarray,
    targets: np.ndarray,
    answers: np.ndarray,
    spans: np.ndarray,
    tolerance: float,
    device: str,
) -> np.ndarray:
    """Raw and filtered ranks, (2, n), of each row's target around its point. Its true answers lie in its span."""
    candidates, ranks = to_device(entities.astype(np.float64), device), np.empty((2, len(targets)))
    block = max(_DISTANCES_AT_ONCE // len(entities), 1)
    for rows in np.split(np.arange(len(targets)), range(block, len(targets), block)):
        distances = torch.cdist(to_device(points[rows].astype(np.float64), device), candidates, p=1)
        own = distances.gather(1, to_device(targets[rows, None].astype(np.int64), device))
        # In halves: a nearer entity counts twice, and a tied one, the target too, once.
        halves = (distances < own * (1 - tolerance)).to(torch.int8) + (distances <= own * (1 + tolerance))
        owners = np.repeat(np.arange(len(rows)), np.diff(spans[rows]).ravel())
        others = np.concatenate([answers[start:stop] for start, stop in spans[rows]])
        counted = to_numpy(halves[to_device(owners, device), to_device(others, device)])
        skipped = np.bincount(owners, counted * (others != targets[rows][owners]), len(rows))
        ranks[:, rows] = (to_numpy(halves.sum(dim=1)) + 1 - np.stack([0 * skipped, skipped])) / 2
    return ranks
