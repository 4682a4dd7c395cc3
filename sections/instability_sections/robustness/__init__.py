"""The paper's checks: other embeddings and models, and other sources of randomness."""

from instability.plot.names import add_names
from instability.study.contents import Chapter, Experiment, Section
from instability_sections.robustness.params import RobustnessParams
from instability_sections.robustness.protocol import plan

SECTION = Section(
    params=(RobustnessParams,),
    experiments={"robustness": Experiment(plan)},
    chapters={"robustness": Chapter(("sentences", "floor", "robustness"))},
)
add_names({"initial_weights": "First weights", "sampling_order": "Sampling order"})
add_names({"embedding_data": "Embedding data", "embedding_seed": "Embedding seed (noise floor)"})
