"""Remedies at a fixed memory: every combination on one update, then each one's best setting over them all."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from instability import alignment
from instability.jobs.stages import Cost, Job, Output, Work, planned_once, stage
from instability.jobs.store import Artifact
from instability.models.linear import fit_compiled
from instability.models.scores import as_rows, held_out_rows
from instability.quantization import FULL_PRECISION, best_clip, quantize
from instability.remedies import distillation_targets, sticky_quantize
from instability.study.contents import Measurement, grid, no_rows
from instability_sections.remedies.analysis import BASELINES, choose_settings, freshness, remedy_means
from instability_sections.remedies.models import Cloze
from instability_sections.remedies.params import RemedyParams
from instability_sections.remedies.protocol.releases import Releases
from instability_sections.words.protocol.sentences import linear_seconds, rough_dim, sentences_of, training_of


@dataclass(frozen=True)
class Remedy:
    """How an update is made. Zero turns a remedy off, so the defaults are the paper's protocol.

    `control` is a warm start on the first release's own text: more training, and nothing new.
    """

    warm: float = 0
    sticky: float = 0
    distill: float = 0
    baseline: str = "paper"
    keyed: bool = False
    control: float = 0

    @property
    def keys(self) -> dict[str, str]:
        names = ("control", "warm", "sticky", "distill")
        used = {name: getattr(self, name) for name in names if getattr(self, name)}
        setting = " ".join(f"{name}={value:g}" for name, value in used.items())
        return {
            "variant": "+".join(["keyed"] * self.keyed + [*used]) or self.baseline,
            "setting": setting or "none",
        }

    @property
    def training(self) -> str:
        """The name of the line of embeddings that it ships."""
        return (
            Remedy(self.warm, keyed=self.keyed, control=self.control).keys["setting"] + " keyed" * self.keyed
        )


def shipments(trained: list[Artifact], bits: int, recipe: Remedy) -> Iterator[np.ndarray]:
    """The quantized embedding that ships after each training, aligned to the one before. New words come last."""
    vectors = trained[0]["vectors"]
    clip = best_clip(vectors, bits)
    yield (shipped := quantize(vectors, bits, clip))
    for embedding in trained[1:]:
        new, known = embedding["vectors"], len(vectors)
        if recipe.baseline == "naive":
            shipped = quantize(new, bits)
        elif recipe.baseline != "frozen":
            vectors = alignment.rotate(new, alignment.rotation(new[:known], to=vectors))
            last, shipped = shipped, quantize(vectors, bits, clip)
            if recipe.sticky:
                shipped[:known] = sticky_quantize(vectors[:known], last, bits, clip, recipe.sticky)
        yield shipped


def _remedy_cost(job: Job) -> Cost:
    tasks, training = job.arguments["tasks"], job.arguments["training"]
    return Cost(
        sum(
            linear_seconds(task, training[name]["epochs"], rough_dim(job))
            for name in tasks
            for task in tasks[name]
        )
    )


@stage("remedy", version=2, batch_over=("recipe",), cost=_remedy_cost)
def follow_updates(device: str, calls: list[dict[str, Any]]) -> list[Output]:
    """Rows for each update. A `recipe` is a Remedy, or a choice and the variant whose chosen setting is meant."""
    call, outputs = calls[0], {}
    recipes = [
        given if isinstance(given, Remedy) else Remedy(**given[0]["recipes"][given[1]])
        for given in (call["recipe"] for call in calls)
    ]

    def ship(recipe: Remedy) -> list[np.ndarray]:
        return list(shipments(call["trained"][recipe.training], call["bits"], recipe))

    frozen, fresh = (_wins(ship(recipe), call) for recipe in (Remedy(baseline="frozen"), Remedy()))
    # Recipes that differ only downstream ship the same.
    for upstream in dict.fromkeys(replace(recipe, distill=0) for recipe in recipes):
        shipped, text_rows = ship(upstream), []
        for (update, name, split), wins in (at := _wins(shipped, call)).items():
            scores = {f"{name}_fit": 100 * float(wins.mean())}
            if name == "text":
                scores = freshness(*(scored[update, name, split] for scored in (at, frozen, fresh)))
            text_rows += as_rows(scores, update=update, task="held_out_text", split=split)
        for recipe in (recipe for recipe in recipes if replace(recipe, distill=0) == upstream):
            rows = [row for name in call["tasks"] for row in _model_rows(shipped, name, call, recipe)]
            outputs[recipe] = {
                "rows": [row | recipe.keys for row in rows + text_rows],
                "recipe": asdict(recipe),
            }
    return [outputs[recipe] for recipe in recipes]


def _wins(shipped: list[np.ndarray], call: dict[str, Any]) -> dict[tuple[int, str, str], np.ndarray]:
    return {
        (update, name, split): Cloze(job["contexts"], job["words"], job["rivals"]).wins(shipped[update])
        for update, held_out in enumerate(call["held_out"], 1)
        for name, halves in held_out.items()
        for split, job in halves.items()
    }


def _model_rows(shipped: list[np.ndarray], name: str, call: dict[str, Any], recipe: Remedy) -> Iterator[dict]:
    tasks = call["tasks"][name]
    examples, training = training_of(call["training"][name], tasks[0], (call["seed"], call["seed"]))
    labels, splits, old = tasks[0]["labels"], tasks[0]["splits"], None
    for update, release in enumerate(shipped):
        if old is not None and recipe.distill:
            examples = replace(
                examples, targets=distillation_targets(labels, softmax(old, axis=1), recipe.distill)
            )
        sentences = sentences_of(tasks[0 if recipe.baseline == "frozen" or recipe.control else update])
        features = sentences.means(release[sentences.rows])
        new = fit_compiled(features, examples, training).logits(features)
        if old is not None:
            yield from (
                row | {"task": name, "update": update}
                for row in held_out_rows(old.argmax(1), new.argmax(1), labels, splits)
            )
        old = new


@stage("remedy choice", version=2)
def choose_remedy(work: Work, trials: list[Artifact], accuracy_loss: float, least_freshness: float) -> Output:
    """Each variant's setting, and the first `recipe` by the rule. It uses validation rows only."""
    rows = pd.DataFrame([row for trial in trials for row in trial["rows"]])
    chosen = choose_settings(remedy_means(rows, "valid"), accuracy_loss, least_freshness)
    tried = {tuple(Remedy(**trial["recipe"]).keys.values()): trial["recipe"] for trial in trials}
    recipes = {row.variant: tried[row.variant, row.setting] for row in chosen.itertuples()}
    return {
        "chosen": chosen[["variant", "setting", "admissible"]].to_dict("records"),
        "recipes": recipes,
        "recipe": next(recipe for variant, recipe in recipes.items() if variant not in BASELINES),
    }


@dataclass(frozen=True)
class RemedyJobs:
    params: RemedyParams

    @cached_property
    def releases(self) -> Releases:
        return Releases(self.params)

    @property
    def base_rate(self) -> float:
        """The rate of which a warm start's setting is a share."""
        return getattr(self.releases.params, f"{self.params.remedy_algorithm}_rate")

    def recipes(self, bits: int) -> list[Remedy]:
        params = self.params
        trainings = [Remedy(), Remedy(keyed=True), *(Remedy(warm=rate) for rate in params.remedy_warm_rates)]
        margins = () if bits == FULL_PRECISION else params.remedy_margins
        return [Remedy(baseline="naive"), Remedy(baseline="frozen")] + [
            replace(training, **setting)
            for training in trainings
            for setting in grid(sticky=(0, *margins), distill=(0, *params.remedy_distill_weights))
        ]

    @planned_once
    def embedding(self, recipe: Remedy, seed: int, release: int) -> Job:
        params, releases, share = self.params, self.releases, recipe.warm or recipe.control
        source = 0 if recipe.control else release
        words = releases.words(source, "keyed" if recipe.keyed else "plain")
        train = partial(words.embedding, releases.text(source), params.remedy_algorithm, params.remedy_dim)
        if not (share and release):
            return train(seed)
        start = self.embedding(recipe, seed, release - 1)
        return train(seed, start, epochs=params.remedy_warm_epochs, rate=share * self.base_rate)

    def arguments(self, seed: int, bits: int, updates: int, recipes: list[Remedy]) -> dict[str, Any]:
        """What `follow_updates` needs for any of `recipes`."""
        releases, first, numbers = self.releases, self.releases.sentences(), range(updates + 1)
        trainings = {recipe.training: recipe for recipe in recipes}
        return {
            "trained": {name: [self.embedding(r, seed, n) for n in numbers] for name, r in trainings.items()},
            "held_out": [releases.held_out(number) for number in numbers[1:]],
            "tasks": {name: [releases.sentences(n).tokens(name) for n in numbers] for name in first.tasks},
            "training": {name: first.training(self.params.remedy_algorithm, name) for name in first.tasks},
            "seed": seed,
            "bits": bits,
        }

    @planned_once
    def trials(self, seed: int, bits: int) -> list[Job]:
        """Every recipe, and the control at each warm start's rate, on the first update."""
        recipes = self.recipes(bits) + [Remedy(control=rate) for rate in self.params.remedy_warm_rates]
        arguments = self.arguments(seed, bits, 1, recipes)
        return [follow_updates(recipe=recipe, **arguments) for recipe in recipes]

    @planned_once
    def choice_at(self, bits: int) -> Job:
        params = self.params
        return choose_remedy(
            trials=[job for seed in params.remedy_seeds for job in self.trials(seed, bits)],
            accuracy_loss=params.remedy_accuracy_loss,
            least_freshness=params.remedy_least_freshness,
        )

    def successive(self, seed: int, bits: int) -> list[Job]:
        """Each variant at its chosen setting, over every update."""
        recipes = self.recipes(bits)
        arguments = self.arguments(seed, bits, self.releases.updates, recipes)
        variants = dict.fromkeys(recipe.keys["variant"] for recipe in recipes)
        return [follow_updates(recipe=(self.choice_at(bits), variant), **arguments) for variant in variants]


def _update_rows(artifact: Artifact) -> list[dict]:
    return [row | {"setting": f"update={row['update']}"} for row in artifact["rows"]]


def plan(params: RemedyParams) -> list[Measurement]:
    jobs = RemedyJobs(params)
    found = [Measurement(jobs.choice_at(bits), rows=no_rows) for bits in params.remedy_precisions]
    found += [Measurement(jobs.releases.sizes(n), rows=no_rows) for n in range(jobs.releases.updates + 1)]
    shared = {"section": "remedies", "algorithm": params.remedy_algorithm, "dim": params.remedy_dim}
    for keys in grid(seed=params.remedy_seeds, bits=params.remedy_precisions):
        found += [Measurement(job, shared | keys) for job in jobs.trials(**keys)]
        found += [Measurement(job, shared | keys, _update_rows) for job in jobs.successive(**keys)]
    return found
