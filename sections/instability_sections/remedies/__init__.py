"""Fewer flips at the same memory."""

from instability.study.contents import Chapter, Experiment, Section
from instability_sections.remedies.params import KeyedParams, RecommenderParams, RemedyParams
from instability_sections.remedies.protocol import keyed, recommender, updates

SECTION = Section(
    params=(RemedyParams, KeyedParams, RecommenderParams),
    experiments={
        "keyed": Experiment(keyed.plan),
        "remedies": Experiment(updates.plan, read_with=("remedy_accuracy_loss", "remedy_least_freshness")),
        "recommender": Experiment(recommender.plan),
    },
    chapters={"remedies": Chapter(("keyed", "remedies", "recommender"))},
)
