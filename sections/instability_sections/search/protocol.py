"""Search: does memory buy stable results when the encoder is swapped, and do the measures predict them?"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from instability.adapter import fit_adapter
from instability.alignment import Recipe
from instability.data.models import encoder_source
from instability.data.sentences import task_name
from instability.data.sources import Source
from instability.data.tokens import tokenize
from instability.embedding import Embedding
from instability.errors import InputError
from instability.jobs.stages import Cost, Job, Output, Work, stage
from instability.jobs.store import Artifact
from instability.machine.device import make_torch_repeatable
from instability.measures.eigenspace import prepare_anchors
from instability.measures.pair import Pair
from instability.models.bags import look_up
from instability.study.contents import Measurement
from instability_sections.search.params import SearchParams
from instability_sections.words.protocol.embeddings import WordJobs
from instability_sections.words.protocol.sentences import task_jobs
from instability_tool.choice import choose
from instability_tool.comparison import compare
from instability_tool.distances import five_measures
from instability_tool.readers.judged import collection_sources, read_collection
from instability_tool.search.index import Index, changes
from instability_tool.search.quality import DEPTH, judge, mean_with_interval
from instability_tool.search.serving import served
from instability_tool.sides import Shared, Side
from instability_tool.sizes import sizes_of

RECIPES = {"plain": Recipe(unit=True), "centred": Recipe(unit=True, centred=True, rotated=True)}
_KNOWN_ITEM_DOCUMENTS, _KNOWN_ITEM_QUERIES = 4000, 400


def _searching_cost(job: Job) -> Cost:
    return Cost(25 if job.arguments["old"].stage is encode_collection else 4, 1e5)


def _searching_card_seconds(job: Job) -> float:
    """Only the products go to a card. Rotating, rounding, measuring and judging do not."""
    return job.cost.seconds * 0.7


@stage("search collection", version=1, only_reads=True)
def load_collection(work: Work, task: str, sources: list[Source]) -> Output:
    return vars(read_collection(task, sources))


@stage("known items", version=1)
def make_known_items(work: Work, task: Artifact, documents: int, queries: int) -> Output:
    """Synthetic queries for real texts: a random third of a text's words should find that text."""
    random, texts = np.random.default_rng(0), list(dict.fromkeys(task["texts"]))
    by_id = {f"d{row}": texts[row] for row in random.permutation(len(texts))[:documents]}
    asked = {}
    for key, text in list(by_id.items())[:queries]:
        words = text.split()
        asked[f"q{key[1:]}"] = " ".join(random.permutation(words)[: -(-len(words) // 3)])
    return {"documents": by_id, "queries": asked, "qrels": {key: {f"d{key[1:]}": 1} for key in asked}}


@stage("search vectors", version=1, card_seconds=lambda job: 10, cost=Cost(400, 2e7))
def encode_collection(
    work: Work, encoder: Source, collection: Artifact, query_prompt: str | None, document_prompt: str | None
) -> Output:
    from instability.models.encoder import Encoder

    make_torch_repeatable()
    model = Encoder(encoder.fetch()[0], work.device, encoder.name)
    return {
        "documents": model.encode(list(collection["documents"].values()), "document", document_prompt),
        "queries": model.encode(list(collection["queries"].values()), "query", query_prompt),
    }


@stage("search means", version=1)
def average_words(work: Work, embedding: Artifact, vocabulary: Artifact, collection: Artifact) -> Output:
    means = {}
    for part in ("documents", "queries"):
        bags = look_up((tokenize(text, False) for text in collection[part].values()), vocabulary["words"])
        means[part] = bags.means(embedding["vectors"][bags.rows])
    return means


@stage("search sizes", version=1, card_seconds=_searching_card_seconds, cost=_searching_cost)
def search_at_each_size(
    work: Work,
    old: Artifact,
    new: Artifact,
    collection: Artifact,
    recipe: Recipe,
    dims: list[int],
    precisions: list[int],
    rescore: int,
    settings: dict[str, Any],
) -> Output:
    """Each encoder's queries run on its own index, and both indexes have one size. `kept` is (sizes, queries)."""
    ids, qrels, k = list(collection["documents"]), collection["qrels"], settings["k"]
    judged, vectors = [qrels[key] for key in collection["queries"]], {"old": old, "new": new}
    pair = Shared(*(Side(age, ids, vectors[age]["documents"]) for age in vectors))
    width = min(pair.old.dim, pair.new.dim)
    wanted = {dim: precisions for dim in dims if dim <= width}
    if not wanted:
        raise InputError(f"Every one of search_dims is beyond the vectors' dimension, {width}.")
    (whole,) = sizes_of(pair, {width: [32]}, "pca", recipe, for_search=True)
    measured = np.arange(min(len(ids), settings["top"]))
    anchors = prepare_anchors([whole.rounded(age, measured) for age in vectors])
    rows, kept = [], []
    for size in sizes_of(pair, wanted, "pca", recipe, for_search=True):
        rounded = Pair(size.rounded("old", measured), size.rounded("new", measured))
        values = five_measures(rounded, anchors, settings["alpha"], k)
        results: dict[str, list[np.ndarray]] = {"": [], "rescored_": []}
        for age in vectors:
            side = size.side(age)[0]
            index, queries = Index(side, pair.old, work.gpu), vectors[age]["queries"]
            found = served(index, queries, size, age, max(rescore, k))
            for how, ranked in (("", found), ("rescored_", index.rescored(queries, found))):
                results[how].append(ranked)
                values[f"{how}ndcg_{age}"] = judge(index.ids(ranked[:, :DEPTH]), judged)["ndcg"].mean()
        for how, (before, after) in results.items():
            changed = changes(before, after, k)
            values[f"{how}results_changed"] = 100 * (1 - changed["overlap"].mean())
            values[f"{how}first_changed"] = 100 * changed["first_changed"].mean()
        kept.append(changes(results[""][0], results[""][1], k)["overlap"])
        rows += [
            {"dim": size.dim, "bits": size.bits, "metric": m, "value": float(v)} for m, v in values.items()
        ]
    sizes = list(dict.fromkeys((row["dim"], row["bits"]) for row in rows))
    return {"rows": rows, "sizes": sizes, "kept": np.array(kept, np.float32)}


@stage("search reports", version=1, card_seconds=_searching_card_seconds, cost=_searching_cost)
def report_on_swap(
    work: Work, old: Artifact, new: Artifact, collection: Artifact, rescore: int, settings: dict[str, Any]
) -> Output:
    """What `compare` and `choose` say, at a budget of one bit a dimension. They see ids, and no text."""
    pair, queries = (
        [Embedding(list(collection[part]), side[part]) for side in (old, new)]
        for part in ("documents", "queries")
    )
    qrels = collection["qrels"]
    options: dict[str, Any] = {**settings, "score": "cosine", "device": work.device}
    budget = new["documents"].shape[1]
    # An adapter saves work only if most documents need not be encoded again.
    tenth = np.random.default_rng(0).permutation(len(pair[0].words))[: max(len(pair[0].words) // 10, 3)]
    adapted = fit_adapter(new["documents"][tenth], to=old["documents"][tenth])(new["queries"])
    side = Side("old", pair[0].words, old["documents"])
    index = Index(side, side, work.gpu)
    ndcg = judge(index.ids(index.search(adapted, DEPTH)), [qrels[key] for key in queries[0].words])["ndcg"]
    comparison = compare(*pair, queries=queries, qrels=qrels, **options)
    rows = [
        {"dim": budget, "bits": 32, "setting": case, "metric": metric, "value": value}
        for case, found in comparison["search"].items()
        if found
        for metric, value in (
            ("ndcg", found["ndcg"]["value"]),
            ("results_changed", 100 * (1 - found["overlap"])),
        )
    ]
    return {
        "rows": rows,
        "comparison": comparison,
        "choice": choose(
            [(pair[0], pair[1])], budget, queries=queries, qrels=qrels, rescore=rescore, **options
        ),
        "adapted_from_a_tenth": mean_with_interval(ndcg),
    }


def _collections(params: SearchParams) -> dict[str, Job]:
    if params.search_collections:
        return {
            name: load_collection(task=name, sources=collection_sources(name, params.folders))
            for name in params.search_collections
        }
    (task,) = task_jobs(params, params.tasks[:1]).values()
    made = make_known_items(task=task, documents=_KNOWN_ITEM_DOCUMENTS, queries=_KNOWN_ITEM_QUERIES)
    return {task_name(params.tasks[0]): made}


def _vectors(params: SearchParams, collection: Job) -> list[tuple[str, Job]]:
    """The old vectors and then each new set, by name."""
    if not params.search_encoders:
        words, cell = WordJobs(params), (params.algorithms[0], max(params.dims), params.seeds[0])
        return [
            (name, average_words(embedding=trained, vocabulary=words.vocabulary, collection=collection))
            for name, trained in (("old", words.old(*cell)), ("retrained", words.new(*cell)))
        ]
    found: list[tuple[str, Job]] = []
    blank = [""] * len(params.search_encoders)
    prompts = params.search_query_prompts or blank, params.search_document_prompts or blank
    for encoder, query, document in zip(params.search_encoders, *prompts, strict=True):
        job = encode_collection(
            encoder=encoder_source(encoder, params.folders),
            collection=collection,
            query_prompt=query or None,
            document_prompt=document or None,
        )
        name = Path(encoder).name.partition("@")[0]
        found.append((f"{name} ({len(found) + 1})" if name in dict(found) else name, job))
    return found


def _swaps(params: SearchParams) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """The table's keys and the jobs' arguments, for each collection and new encoder."""
    algorithm, seed = ("encoder", 0) if params.search_encoders else (params.algorithms[0], params.seeds[0])
    settings = {"top": params.measure_words, "alpha": params.alpha, "k": params.k}
    for task, collection in _collections(params).items():
        (_, old), *others = _vectors(params, collection)
        for name, new in others:
            keys = {"section": "search", "algorithm": algorithm, "seed": seed, "task": task, "variant": name}
            sides = {"old": old, "new": new, "collection": collection}
            yield keys | {"split": "test"}, sides | {"rescore": params.search_rescore, "settings": settings}


def plan(params: SearchParams) -> list[Measurement]:
    grid = {"dims": params.search_dims, "precisions": params.search_bits}
    found = []
    for keys, arguments in _swaps(params):
        found.append(Measurement(report_on_swap(**arguments), keys))
        found += [
            Measurement(search_at_each_size(**arguments, **grid, recipe=recipe), keys | {"setting": name})
            for name, recipe in RECIPES.items()
        ]
    return found
