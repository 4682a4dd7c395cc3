"""The tool as a chapter, on the study's pair or on a reader's own files."""

from instability.study.contents import Chapter, Experiment, Section
from instability_sections.compare.params import CompareParams
from instability_sections.compare.protocol import plan

SECTION = Section(
    params=(CompareParams,),
    experiments={
        "compare": Experiment(plan, read_with=(*CompareParams.own_fields(), "alpha", "k", "measure_words"))
    },
    chapters={"compare": Chapter(("compare",))},
)
