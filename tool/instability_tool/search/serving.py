"""Ranks sizes as they would be served: a float query against the codes, and then perhaps a rescored short list."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from instability.alignment import Recipe
from instability.errors import InputError
from instability.nearest import kept_shares
from instability.quantization import FULL_PRECISION, quantize
from instability_tool.distances import SEED
from instability_tool.progress import progress_bar
from instability_tool.search.index import Index, changes
from instability_tool.search.quality import DEPTH, judge, mean_with_interval, paired_change
from instability_tool.search.queries import Queries
from instability_tool.search.rules import Scoring, score_name, scorings
from instability_tool.sides import Side
from instability_tool.sizes import Size

FEWEST_QUERIES = 4


def served(index: Index, queries: np.ndarray, size: Size, age: str, k: int) -> np.ndarray:
    """By dot product, the documents' centre shifts all of a query's scores alike, and the query keeps its own."""
    side, frame, clip = size.side(age)
    asked = frame(queries) if frame.recipe.unit else queries @ frame.rotation
    if size.stored:
        return replace(index, side=replace(side, vectors=size.stored[age])).search(asked, k)
    return index.search(asked, k, lambda block: quantize(frame(block), size.bits, clip))


def _suits(recipe: Recipe, score: str) -> bool:
    """Unit length loses what a dot product needs, and centring at other lengths changes every cosine."""
    return score == "cosine" if recipe.unit else score == "dot" or not recipe.centred


@dataclass(frozen=True, eq=False)
class _Way:
    """One scoring of the sides, and the widest new side's results under it at full size."""

    scoring: Scoring
    indexes: dict[Side, Index]
    exact: np.ndarray


@dataclass(frozen=True)
class _Entry:
    size: Size
    way: _Way
    rescore: int
    results: np.ndarray
    quality: np.ndarray


class SizeTrial:
    """Half of the queries choose, and the other half report. With judgements, only judged queries take part.

    Where the score is in doubt, judgements take the better one. Without them, a size counts as the worse of the two.
    `kept` is the last release's recipe, if there is one.
    """

    def __init__(
        self,
        queries: Queries,
        sides: Sequence[Side],
        k: int,
        rescore: int,
        device: str | None,
        kept: Recipe | None,
    ) -> None:
        ids = sorted(queries.qrels or queries.ids)
        if len(ids) < FEWEST_QUERIES:
            raise InputError(
                f"choose needs at least {FEWEST_QUERIES} {'judged queries' if queries.qrels else 'queries'}, half "
                f"to choose with and half to report on, and there are {len(ids)}."
            )
        ids = [ids[row] for row in np.random.default_rng(SEED).permutation(len(ids))]
        self.validation, self.test = slice(len(ids) // 2), slice(len(ids) // 2, None)
        self.judged = queries.qrels and [queries.qrels[key] for key in ids]
        self.queries = {side: asked.of(ids) for side, asked in zip(sides, queries.sides, strict=True)}
        self.widest = max(sides[1::2], key=lambda side: side.dim)
        self.k, self.depth, self.rescore, self.kept = k, max(k, DEPTH), rescore, kept
        self.ways = []
        for scoring in scorings(sides):
            indexes = {
                side: Index(side, sides[0], device, score, queries.exclusions(ids))
                for side, score in zip(sides, scoring, strict=True)
            }
            index = indexes[self.widest]
            if kept is None or _suits(kept, index.score):
                self.ways.append(_Way(scoring, indexes, index.search(self.queries[self.widest], self.depth)))
        if not self.ways:
            raise InputError(
                f"The last release cannot be searched by {index.score}, since it was made for the other score. "
                "Give that one with --score, or start afresh without --previous."
            )
        self.full_size = {way: self._quality(way, self.widest, way.exact) for way in self.ways}
        if self.judged:
            self.ways = [max(self.ways, key=lambda way: self._merit(self.full_size[way]))]

    def recipes(self) -> list[Recipe]:
        if self.kept:
            return [self.kept]
        scores = {score for way in self.ways for score in way.scoring}
        every = (
            Recipe(scores == {"cosine"}, centred, rotated)
            for centred in (False, True)
            for rotated in (False, True)
        )
        return [recipe for recipe in every if all(_suits(recipe, score) for score in scores)]

    def facts(self) -> dict[str, Any]:
        way, count = self.ways[0], len(self.ways[0].exact)
        full_size = {each: mean_with_interval(quality[self.test]) for each, quality in self.full_size.items()}
        return {
            "documents": len(way.indexes[self.widest]),
            "validation": count // 2,
            "test": count - count // 2,
            "scores": [score_name(each.scoring) for each in self.ways],
            "full_size": full_size[way] if self.judged else None,
            "passed_over": {
                score_name(each.scoring): full_size[each] for each in full_size if each not in self.ways
            },
        }

    def ranked(self, every: Sequence[Size]) -> list[tuple[Size, dict[str, Any]]]:
        """Each (dimension, bits) by its best recipe, with and without rescoring. The best on validation is first."""
        sizes: dict[tuple[int, int], list[Size]] = {}
        for size in every:
            recipes = sizes.setdefault((size.dim, size.bits), [])
            # A rotation changes nothing where nothing is rounded.
            if not (recipes and size.bits == FULL_PRECISION and size.to_new.recipe.rotated):
                recipes.append(size)
        # Each has an entry for every way, the worst first.
        best: list[list[_Entry]] = []
        with progress_bar(sum(map(len, sizes.values())), "Searching", " sizes") as bar:
            for (dim, bits), options in sizes.items():
                tried = []
                for size in options:
                    tried.append(self._entries(size))
                    bar.update()
                is_whole = bits == FULL_PRECISION and dim == options[0].shared.new.dim
                for rescore in (0, self.rescore) if self.rescore and not is_whole else (0,):
                    best.append(
                        max((each[rescore] for each in tried), key=lambda e: self._merit(e[0].quality))
                    )
        best.sort(key=lambda entries: self._place(entries[0]))
        asked = {(entry.size, entry.way) for entry, *_ in best}
        before = {(size, way): self._results(size, way, "old") for size, way in asked}
        return [
            (
                entries[0].size,
                self._scores(entries, before[entries[0].size, entries[0].way], best[0][0].quality),
            )
            for entries in best
        ]

    def _merit(self, quality: np.ndarray) -> float:
        return float(quality[self.validation].mean())

    def _place(self, entry: _Entry) -> tuple:
        return -self._merit(entry.quality), entry.rescore, entry.size.dim * entry.size.bits, -entry.size.dim

    def _entries(self, size: Size) -> dict[int, list[_Entry]]:
        entries: dict[int, list[_Entry]] = {}
        for way in self.ways:
            for rescore, results in self._results(size, way, "new").items():
                quality = self._quality(way, size.shared.new, results)
                entries.setdefault(rescore, []).append(_Entry(size, way, rescore, results, quality))
        return {
            rescore: sorted(each, key=lambda e: self._merit(e.quality)) for rescore, each in entries.items()
        }

    def _results(self, size: Size, way: _Way, age: str) -> dict[int, np.ndarray]:
        """By the length of the short list that is rescored."""
        side = size.side(age)[0]
        index, queries = way.indexes[side], self.queries[side]
        found = served(index, queries, size, age, max(self.depth, self.rescore))
        rescored = {self.rescore: index.rescored(queries, found)[:, : self.depth]} if self.rescore else {}
        return {0: found[:, : self.depth]} | rescored

    def _fidelity(self, way: _Way, side: Side, results: np.ndarray) -> np.ndarray:
        exact = way.indexes[self.widest].numbered(way.exact[:, : self.k])
        return kept_shares(exact, way.indexes[side].numbered(results[:, : self.k]))

    def _quality(self, way: _Way, side: Side, results: np.ndarray) -> np.ndarray:
        if not self.judged:
            return self._fidelity(way, side, results)
        return judge(way.indexes[side].ids(results), self.judged)["ndcg"]

    def _scores(
        self, entries: list[_Entry], before: dict[int, np.ndarray], first: np.ndarray
    ) -> dict[str, Any]:
        entry, test = entries[0], self.test
        old, new, recipe = entry.size.shared.old, entry.size.shared.new, entry.size.to_new.recipe
        indexes = entry.way.indexes
        changed = changes(
            indexes[old].numbered(before[entry.rescore]), indexes[new].numbered(entry.results), self.k
        )
        fidelity = {
            score_name(each.way.scoring): 100
            * float(self._fidelity(each.way, new, each.results)[test].mean())
            for each in entries
        }
        return {
            "centred": recipe.centred,
            "rotated": recipe.rotated,
            "rescore": entry.rescore,
            "rescore_memory": FULL_PRECISION * new.dim if entry.rescore else 0,
            "fidelity": fidelity[score_name(entry.way.scoring)],
            "fidelity_by_score": fidelity,
            "search": {
                "validation": self._merit(entry.quality),
                "ndcg": mean_with_interval(entry.quality[test]) if self.judged else None,
                "against_first": paired_change(entry.quality[test], first[test]),
                **{name: float(values[test].mean()) for name, values in changed.items()},
            },
        }
