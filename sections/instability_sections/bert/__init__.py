"""Contextual embeddings: BERT pairs, retrained language models, and a swap of sentence encoders."""

from instability.plot.names import add_names
from instability.study.contents import Chapter, Experiment, Section
from instability_sections.bert.params import BertParams, RetrainedParams
from instability_sections.bert.protocol import pretrained, retrained, swap

SECTION = Section(
    params=(BertParams, RetrainedParams),
    experiments={
        "retrained": Experiment(retrained.plan),
        "bert": Experiment(pretrained.plan),
        "swap": Experiment(swap.plan),
    },
    chapters={"bert": Chapter(("retrained", "bert", "swap"))},
)
add_names({"bert": "BERT"})
