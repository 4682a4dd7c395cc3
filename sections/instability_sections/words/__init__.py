"""Word embeddings: more memory, fewer flips. Most other sections build on its embeddings and tasks."""

from instability.plot.names import add_names
from instability.study.contents import Chapter, Experiment, Section
from instability_sections.words.params import (
    CorpusParams,
    FloorParams,
    GridParams,
    NerParams,
    TaskParams,
    TrainerParams,
)
from instability_sections.words.protocol import entities, floor, sentences

SECTION = Section(
    params=(CorpusParams, GridParams, TrainerParams, TaskParams, NerParams, FloorParams),
    experiments={
        "sentences": Experiment(sentences.plan, read_with=("fit_below",), part="words", takes_own_steps=True),
        "floor": Experiment(floor.plan, takes_own_steps=True),
        "entities": Experiment(entities.plan, takes_own_steps=True),
    },
    chapters={"tradeoff": Chapter(("sentences", "floor", "entities"), group="words")},
)
add_names({"cbow": "CBOW", "glove": "GloVe", "mc": "MC", "fasttext": "fastText"}, coloured=True)
add_names(
    {
        "sst2": "SST-2",
        "sst5": "SST-5",
        "mr": "MR",
        "subj": "Subj",
        "mpqa": "MPQA",
        "cr": "CR",
        "trec": "TREC",
    },
    coloured=True,
)
add_names({"quotes_plots": "Quotes/plots", "conll": "CoNLL-2003"})
