"""The sizes of the label matrices, and the tasks."""

from __future__ import annotations

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from instability.data.splits import TRAIN
from instability.study.fields import (
    AS_LIST,
    ASCENDING,
    DISTINCT,
    NOT_EMPTY,
    PATHS,
    Count,
    Counts,
    Seed,
    Share,
)
from instability_sections.labels.data.class_counts import CLASS_COUNTS, scaled_labels
from instability_sections.labels.models.senteval import cross_validates
from instability_sections.words.params import WordParams

Benchmark = Literal["cr", "mr", "mpqa", "subj", "sst2", "sst5", "trec"]

# The size of the matrix that the paper's section 5 factors.
FULL_ROWS, FULL_COLUMNS = 70_000, 120_000


class LabelParams(WordParams):
    """Label matrix"""

    labels_seed: Seed = 0
    """Decides the random labels, the randomized SVD and the folds."""
    labels_rows: Annotated[Count, Field(ge=10)] = 4000
    """Rows of the three matrices that mix row densities."""
    labels_columns: Annotated[Count, Field(ge=10)] = 4300
    """Their columns."""
    labels_rank: Count = 40
    """The rank at which their loss is tabulated."""
    labels_ranks: Counts = (1, 2, 5, 10, 20, 40, 80, 160, 320)
    """The stops of the book's rank slider."""
    labels_tasks: Annotated[tuple[Benchmark, ...], AS_LIST, DISTINCT, NOT_EMPTY] = (
        *("cr", "mr", "mpqa", "subj"),
        *("sst2", "sst5", "trec"),
    )
    """The tasks whose class counts label the synthetic embeddings."""
    labels_scale: Share = 0.03
    """Multiplies the 70,000 × 120,000 matrix's rows and columns, each task's sentences, and the dimensions."""
    labels_binary_dims: Counts = (40, 400, 4000, 40_000)
    """Dimensions of the binary embeddings, before scaling."""
    labels_svd_dims: Counts = (40, 400, 4000)
    """Dimensions of the factored embeddings, before scaling."""
    labels_least_dim: Count = 8
    """No scaled dimension is smaller than this."""
    labels_densities: Annotated[tuple[Share, ...], AS_LIST, ASCENDING, NOT_EMPTY] = (0.01, 0.5)
    """The chance that a sentence has each label of the other tasks."""
    labels_svd_steps: Count = 6
    """Power steps of the randomized SVD. Each generates the matrix anew."""
    labels_folds: Annotated[Count, Field(ge=2)] = 2
    """Folds of cross-validation on CR, MR, MPQA, Subj and TREC. SentEval's published scores use 10."""
    labels_real_tasks: Annotated[tuple[str, ...], AS_LIST, DISTINCT, PATHS] = ()
    """Tasks on which real embeddings are cut in rank, named as in `tasks`. An empty list leaves them out."""
    labels_similarity: Annotated[str, PATHS] = ""
    """Scored pairs for the same: `stsb`, or a CSV file of sentence, sentence and score with no header."""
    labels_real_ranks: Counts = (2, 4, 8, 16, 32, 64, 128, 256)
    """The ranks that real embeddings are cut to. Their full width is always added."""
    labels_word_dim: Count = 200
    """The dimension of the word vectors that are averaged: the old ones, of the first algorithm and seed."""
    labels_encoder: Annotated[str, PATHS] = ""
    """A pretrained encoder to cut as well: a folder, or `owner/name` on the Hugging Face hub."""

    def labels_scaled_dim(self, dim: int) -> int:
        return max(round(dim * self.labels_scale), self.labels_least_dim)

    def labels_scaled_shape(self) -> tuple[int, int]:
        return round(FULL_ROWS * self.labels_scale), round(FULL_COLUMNS * self.labels_scale)

    @model_validator(mode="after")
    def _ranks_fit_the_mixed_matrices(self) -> Self:
        side = min(self.labels_rows, self.labels_columns)
        for key, rank in (("labels_rank", self.labels_rank), ("labels_ranks", max(self.labels_ranks))):
            if rank >= side:
                raise ValueError(
                    f"{key} holds {rank}, but must be less than labels_rows and labels_columns. "
                    f"The nearest valid value is {side - 1}"
                )
        return self

    @model_validator(mode="after")
    def _tasks_survive_the_scale(self) -> Self:
        rows, rank = self.labels_scaled_shape()[0], self.labels_scaled_dim(max(self.labels_svd_dims))
        if rank >= rows:
            raise ValueError(
                f"labels_scale leaves {rows} rows, too few for an SVD of rank {rank}. "
                "Raise it, or lower labels_svd_dims or labels_least_dim"
            )
        for task in self.labels_tasks:
            classes, dim = len(CLASS_COUNTS[task][0]), self.labels_scaled_dim(min(self.labels_binary_dims))
            if dim < classes:
                raise ValueError(
                    f"labels_binary_dims scales down to {dim}, too few for the {classes} classes of {task}. "
                    f"Raise labels_least_dim to {classes}"
                )
            labels, splits = scaled_labels(task, self.labels_scale)
            second_largest = np.sort(np.bincount(labels[splits == TRAIN]))[-2]
            if cross_validates(task) and second_largest < 2 * self.labels_folds:
                raise ValueError(
                    f"labels_scale leaves {task} with {len(labels)} sentences, too few for "
                    f"{self.labels_folds} folds. Raise it, or lower labels_folds"
                )
        return self

    @model_validator(mode="after")
    def _word_vectors_are_cut(self) -> Self:
        if min(self.labels_real_ranks) >= self.labels_word_dim:
            raise ValueError(
                f"labels_real_ranks must hold a rank below labels_word_dim, which is {self.labels_word_dim}"
            )
        return self
