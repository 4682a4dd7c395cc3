"""The files that a reader brings."""

from __future__ import annotations

from typing import Annotated, Literal, Self

from pydantic import model_validator

from instability.study.fields import AS_LIST, PATHS, Natural, Prompts
from instability_sections.measures.params import MeasureParams

Place = Annotated[str, PATHS]


class CompareParams(MeasureParams):
    """Your own embeddings"""

    compare_old: Place = ""
    """Your old embedding: a file, or an encoder's hub name or folder. Unset, the study's own pair is used."""
    compare_new: Place = ""
    """The embedding that would replace it."""
    compare_reseed: Place = ""
    """The old data trained with another seed, for the noise floor."""
    compare_task: Place = ""
    """A file of labelled texts or ids, or a built-in task. The study's own pair takes the first of `tasks`."""
    compare_words: Place = ""
    """A word list, for files whose rows have no names."""
    compare_texts: Place = ""
    """Texts for encoders: one a line, or a table with ids."""
    compare_queries: Annotated[tuple[str, ...], AS_LIST, PATHS] = ()
    """Search queries: one file of texts, a BEIR folder, `scifact`, `banking77`, or a file of vectors for each side."""
    compare_qrels: Place = ""
    """Judgements of the queries' results, as TREC's qrels, a table or JSON."""
    compare_score: Literal["", "cosine", "dot"] = ""
    """What search ranks by. Unset, it is the encoder's own score, or both for vectors of uneven length."""
    compare_exclude: Place = ""
    """A table of queries and the documents that they must not find."""
    compare_query_prompts: Prompts = ()
    """What goes before a query, for the old encoder and the new. An empty one leaves the encoder's own."""
    compare_document_prompts: Prompts = ()
    """The same, before any other text."""
    compare_id_column: str = ""
    """The column of your tables that names the rows, if that is unclear."""
    compare_vector_column: str = ""
    """The column that holds the vectors, likewise."""
    compare_budget: Natural = 0
    """The most bits a word; 0 takes twice the largest dimension."""
    compare_derive: Literal["pca", "truncate"] = "pca"
    """How smaller dimensions of your pair are made."""
    compare_allow_pickle: bool = False
    """Open gensim's own files. A pickle can run any code."""

    @model_validator(mode="after")
    def _files_come_as_a_pair(self) -> Self:
        for key in ("old", "new", "reseed", "words", "texts", "queries", "qrels", "exclude"):
            if getattr(self, f"compare_{key}") and not (self.compare_old and self.compare_new):
                raise ValueError(f"compare_{key} is set, so both compare_old and compare_new must be")
        for key in ("compare_qrels", "compare_exclude"):
            if getattr(self, key) and not self.compare_queries:
                raise ValueError(f"{key} needs compare_queries")
        for key in ("compare_query_prompts", "compare_document_prompts"):
            if len(getattr(self, key)) not in (0, 2):
                raise ValueError(f"{key} takes two prompts, the old encoder's and the new one's")
        return self
