"""The second paper: sentence embeddings as a low-rank label matrix."""

from instability.plot.names import add_names
from instability.study.contents import Chapter, Experiment, Section
from instability_sections.labels.params import LabelParams
from instability_sections.labels.protocol import density, embeddings, tasks

SECTION = Section(
    params=(LabelParams,),
    experiments={
        "labels": Experiment(
            lambda params: [*density.plan(params), *tasks.plan(params), *embeddings.plan(params)]
        ),
        "label_density": Experiment(density.plan),
        "label_tasks": Experiment(tasks.plan),
        "label_embeddings": Experiment(embeddings.plan),
    },
    chapters={"labels": Chapter(("labels",))},
)
add_names({"full_dim": "width"})
