"""When dimension buys stability, and where flips come from."""

from instability.plot.names import add_names
from instability.study.contents import Chapter, Experiment, Section
from instability_sections.sensitivity.params import FlipParams, SensitivityParams
from instability_sections.sensitivity.protocol import flips, settings

SECTION = Section(
    params=(SensitivityParams, FlipParams),
    experiments={
        "sensitivity": Experiment(settings.plan, read_with=("fit_below",)),
        "flips": Experiment(flips.plan),
    },
    chapters={"sensitivity": Chapter(("sensitivity", "flips"))},
)
add_names({"tuned_glove": "GloVe, tuned"})
