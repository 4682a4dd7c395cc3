"""The collections, the encoders and the sizes of the index."""

from __future__ import annotations

from typing import Annotated, Self

from pydantic import model_validator

from instability.study.fields import AS_LIST, DISTINCT, PATHS, Count, Counts, Precisions, Prompts
from instability_sections.measures.params import MeasureParams
from instability_tool.readers.judged import COLLECTIONS
from instability_tool.search.quality import DEPTH


class SearchParams(MeasureParams):
    """Search"""

    search_collections: Annotated[tuple[str, ...], AS_LIST, DISTINCT] = ()
    """`scifact` and `banking77`. With none, a third of a sentence of the first task searches for that sentence."""
    search_encoders: Annotated[tuple[str, ...], AS_LIST, PATHS] = ()
    """The old encoder, then each new one: hub names or folders. With none, the first algorithm's mean word vectors."""
    search_query_prompts: Prompts = ()
    """What goes before a query, for each encoder. An empty one leaves the encoder's own."""
    search_document_prompts: Prompts = ()
    """The same, before a document."""
    search_dims: Counts = (25, 50, 100, 200)
    """The dimensions that PCA cuts the vectors to. Those beyond the vectors' own are left out."""
    search_bits: Precisions = (1, 2, 4, 8, 32)
    """The precisions of the index."""
    search_rescore: Count = 40
    """The length of the short list that is rescored with float vectors."""

    @model_validator(mode="after")
    def _a_swap(self) -> Self:
        if unknown := set(self.search_collections) - set(COLLECTIONS):
            raise ValueError(
                f"search_collections takes {' and '.join(COLLECTIONS)}, not {min(unknown)!r}. "
                "For a collection of your own, set compare_queries"
            )
        if len(self.search_encoders) == 1:
            raise ValueError("search_encoders must name the old encoder and at least one new one")
        for name in ("search_query_prompts", "search_document_prompts"):
            if self.search_encoders and len(getattr(self, name)) not in (0, len(self.search_encoders)):
                raise ValueError(f"{name} must be empty, or have one prompt for each of search_encoders")
        if self.search_rescore <= DEPTH:
            raise ValueError(f"search_rescore must be more than the {DEPTH} results that are scored")
        return self
