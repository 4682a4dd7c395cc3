"""What `instability.open_study` gives."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from instability.data.sentences import task_name
from instability.embedding import Embedding
from instability.stats.cells import outcomes
from instability.study.contents import Contents
from instability.study.study import Study
from instability_sections.contents import CONTENTS
from instability_sections.measures.analysis import distances
from instability_sections.measures.analysis.selection import CEILING, CRITERIA, score_criteria
from instability_sections.measures.params import MeasureParams
from instability_sections.words.analysis import inside

if TYPE_CHECKING:
    from instability.plot.page import Drawing


@dataclass(frozen=True, repr=False)
class WholeStudy(Study[MeasureParams]):
    """A run of the experiments, as `instability.open_study` gives it.

    `pair`, `predictions` and `score` look into the word experiment, and `table` gives any experiment's rows.
    Each trains what the cache lacks, and says so first. `params` holds every parameter.
    """

    contents: Contents = CONTENTS

    def __repr__(self) -> str:
        axes = ("algorithms", "dims", "bits", "seeds")
        grid = "; ".join(f"{name} {', '.join(map(str, getattr(self.params, name)))}" for name in axes)
        return f"<Study of {self.label}: {grid}; tasks {', '.join(self.tasks)}>"

    @property
    def tasks(self) -> list[str]:
        """The names of the sentence tasks."""
        return [task_name(task) for task in self.params.tasks]

    def pair(
        self, algorithm: str, dim: int, bits: int = 32, seed: int | None = None
    ) -> tuple[Embedding, Embedding]:
        """The old and the new embedding, aligned and quantized as in the table. `seed` defaults to the first."""
        return inside.pair(self, inside.cell_of(self, algorithm, dim, bits, seed))

    def predictions(
        self, task: str, algorithm: str, dim: int, bits: int = 32, seed: int | None = None
    ) -> pd.DataFrame:
        """A row for each validation and test example: `split`, `text`, `label`, and the `old` and `new` answers.

        `text` is missing where the predictions are stored and the task would have to be downloaded.
        """
        return inside.answers_table(self, task, inside.cell_of(self, algorithm, dim, bits, seed))

    def measured(self, split: str = "test", **measures: distances.Distance) -> pd.DataFrame:
        """A row for each task and cell of the grid: its disagreement, the five measures as distances, and yours.

        Each of `measures` is a function as `score` takes it. The book's figures of the measures draw this table.
        """
        return distances.with_own_measures(self, split, measures)

    def score(self, split: str = "test", **measures: distances.Distance) -> pd.DataFrame:
        """How well each measure predicts disagreement, and what choosing by it costs, for each task and algorithm.

        `study.score(mine=distance)` adds your own. `distance(x, y)` gets the rows that the five measures get, the
        `measure_words` most frequent words of a `pair`, and returns a number where more means less stable.
        The "ceiling" is the real disagreement on the other held-out split.
        """
        return score_criteria(self.measured(split, **measures), [*measures, *CRITERIA, CEILING])

    def tradeoff(self, by_task: bool = False) -> "Drawing":
        """Disagreement against memory, with a panel for each algorithm. It has `.data` and `.save("x.pdf")`."""
        from instability_sections.words.figures.tradeoff import memory_figure

        by = ("task", "algorithm") if by_task else ("algorithm",)
        return memory_figure(outcomes(self.table("sentences")), by)
