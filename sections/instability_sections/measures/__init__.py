"""Five measures of an embedding pair: how well they predict disagreement, and choose a size."""

from instability.plot.names import add_names
from instability.study.contents import Chapter, Experiment, Section
from instability_sections.measures.analysis.selection import CEILING, CRITERIA, criterion_label
from instability_sections.measures.params import MeasureParams
from instability_sections.measures.protocol import plan

SECTION = Section(
    params=(MeasureParams,),
    experiments={
        "measures": Experiment(
            plan, read_with=("alpha", "k", "alphas", "ks"), part="words", takes_own_steps=True
        )
    },
    chapters={
        "measures": Chapter(("sentences", "measures"), group="words"),
        "selection": Chapter(("sentences", "measures", "entities"), group="words"),
        "authors": Chapter(()),
    },
)
add_names(CRITERIA | {CEILING: criterion_label(CEILING)})
