"""Fewer flips at the same memory."""

from instability.study.contents import Chapter, Experiment, Section
from instability_sections.remedies.params import KeyedParams, RemedyParams
from instability_sections.remedies.protocol import keyed, updates

SECTION = Section(
    params=(RemedyParams, KeyedParams),
    experiments={"keyed": Experiment(keyed.plan), "remedies": Experiment(updates.plan)},
    chapters={"remedies": Chapter(("keyed", "remedies"))},
)
