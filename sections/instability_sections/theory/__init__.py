"""The theory check: eigenspace instability is the expected disagreement of linear regressions."""

from instability.study.contents import Chapter, Experiment, Section
from instability_sections.theory.params import TheoryParams
from instability_sections.theory.protocol import plan

SECTION = Section(
    params=(TheoryParams,),
    experiments={"theory": Experiment(plan)},
    chapters={"theory": Chapter(("theory",), group="words")},
)
