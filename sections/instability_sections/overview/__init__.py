"""The opening page, which gathers the other sections' claims."""

from instability.study.contents import Chapter, Section

SECTION = Section(
    params=(),
    experiments={},
    chapters={
        "scorecard": Chapter(
            ("sentences", "measures", "entities", "theory", "kge", "bert", "labels"),
            page="index",
        )
    },
)
