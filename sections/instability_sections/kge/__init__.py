"""Knowledge graphs. `protocol` has the experiment, and `models/transe` the method."""

from instability.plot.names import add_names
from instability.study.contents import Chapter, Experiment, Section
from instability_sections.kge.params import GraphParams
from instability_sections.kge.protocol import plan

SECTION = Section(
    params=(GraphParams,),
    experiments={"kge": Experiment(plan)},
    chapters={"kge": Chapter(("kge",))},
)
add_names(
    {"transe": "TransE", "umls": "UMLS", "kinships": "Kinships", "fb15k-237": "FB15K-237", "fb15k": "FB15K"}
)
add_names({"link_raw": "Link prediction, raw", "link_filtered": "Link prediction, filtered"})
add_names({"triplet_shared": "Shared thresholds", "triplet_own": "Own thresholds"})
