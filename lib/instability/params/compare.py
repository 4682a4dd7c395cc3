"""Parameters of the chapter on your own embeddings."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from instability.params.fields import PATHS, Group, Natural

Place = Annotated[str, PATHS]


class CompareParams(Group):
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
    """Sentences for encoders, one a line."""
    compare_budget: Natural = 0
    """The most bits a word; 0 takes twice the largest dimension."""
    compare_derive: Literal["pca", "truncate"] = "pca"
    """How smaller dimensions of your pair are made."""
    compare_allow_pickle: bool = False
    """Open gensim's own files. A pickle can run any code."""

    @model_validator(mode="after")
    def _files_come_as_a_pair(self) -> Self:
        for key in ("old", "new", "reseed", "words", "texts"):
            if getattr(self, f"compare_{key}") and not (self.compare_old and self.compare_new):
                raise ValueError(f"compare_{key} is set, so both compare_old and compare_new must be")
        return self
