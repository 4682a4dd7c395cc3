"""Search results through a swap of encoders."""

from instability.plot.names import add_names
from instability.study.contents import Chapter, Experiment, Section
from instability_sections.search.params import SearchParams
from instability_sections.search.protocol import plan

SECTION = Section(
    params=(SearchParams,),
    experiments={"search": Experiment(plan)},
    chapters={
        # Sphinx keeps search.html for itself.
        "search": Chapter(("search",), page="search-results")
    },
)
add_names({"scifact": "SciFact", "banking77": "Banking77"})
