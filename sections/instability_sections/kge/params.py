"""The graph, the grid and TransE's training."""

from __future__ import annotations

from typing import Annotated, Literal

from instability.study.fields import (
    PATHS,
    Count,
    Counts,
    Natural,
    Positive,
    Precisions,
    Rates,
    Seeds,
    Share,
    TuningParams,
)


class GraphParams(TuningParams):
    """Knowledge graphs"""

    kge_graph: Annotated[str, PATHS] = "umls"
    """`umls`, `kinships`, `fb15k`, `fb15k-237`, a file of triples, or a folder with train, valid and test files."""
    kge_fraction: Share = 0.95
    """The share of the training triples that the old embedding sees."""
    kge_dims: Counts = (10, 20, 50, 100, 200, 400)
    """Dimensions of entities and relations."""
    kge_bits: Precisions = (1, 2, 4, 8, 16, 32)
    """Bits an entry."""
    kge_seeds: Seeds = (0, 1, 2)
    """Each seed trains its own pair."""
    kge_rates: Rates = (1e-5, 1e-4, 1e-3, 1e-2, 1e-1)
    """SGD's learning rates to choose from, by validation mean rank. A single rate skips the search."""
    kge_tuning_dim: Count = 50
    """The dimension at which the rate is chosen."""
    kge_margin: Positive = 1
    """The margin of the ranking loss."""
    kge_batches: Count = 100
    """Batches an epoch."""
    kge_epochs: Count = 200
    """The most passes over the triples."""
    kge_check_every: Count = 5
    """Epochs between checks of the filtered mean rank on validation triples."""
    kge_patience: Count = 10
    """Training stops after this many checks with no better rank, and the best check's model is kept."""
    kge_draws: Literal["plain", "keyed"] = "plain"
    """With `keyed`, a triple's batch and false twin are a hash of the triple, so the two sides share them."""
    kge_check_triples: Natural = 0
    """Validation triples that are ranked, drawn with `split_seed`; 0 uses all."""
    kge_false_triplets: Literal["any_entity", "seen_tail"] = "any_entity"
    """A false triplet has `any_entity` as head or tail, or a `seen_tail` of its relation, as in the paper's code."""
    kge_rank_change: Natural = 10
    """A rank is unstable if it moves by more than this."""
