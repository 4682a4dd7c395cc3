"""Figures of the chapter on contextual embeddings."""

from functools import partial
from typing import Any

import pandas as pd

from instability.plot.names import name_of
from instability.plot.page import Html, estimates_table, figure, table
from instability.plot.panels import facets, lines
from instability.plot.prose import number
from instability.plot.style import GREY, Look, bits_label, looks
from instability.plot.trends import SPREAD
from instability.stats.cells import outcomes
from instability.stats.fits import doubling_slope
from instability.table import select
from instability_sections.bert.analysis import held_out_falls


def pretraining_figure(curves: pd.DataFrame, guessing: float, origin: str) -> Html:
    styles = {
        dim: Look(f"width {dim}", look.colour, glyph="▬") for dim, look in looks("dim", curves["dim"]).items()
    }

    def panel(axes: Any, cells: pd.DataFrame) -> None:
        for (dim, _), curve in cells.groupby(["dim", "seed"]):
            axes.plot(curve["step"], curve["loss"], color=styles[dim].colour)
        axes.axhline(guessing, linestyle=":", color=GREY)
        axes.set(xlabel="Step", ylabel="Loss (nats a piece)")

    return figure(
        {
            f"{side.capitalize()} corpus": partial(panel, cells=select(curves, side=side))
            for side in ("old", "new")
        },
        f"Pre-training loss, one line a width and seed. {origin}",
        "Line chart of the masked-language-model loss against the training step.",
        [*styles.values(), Look("guessing by frequency alone", GREY)],
    )


def baseline_figure(results: pd.DataFrame, origin: str) -> Html:
    names = {"base": "pre-trained", "untrained": "untrained network", "majority": "majority class"}
    rows = select(results, algorithm="bert", variant=list(names), split="test", metric="quality_new")
    rows = rows[(rows["variant"] != "base") | (rows["bits"] == select(rows, variant="base")["bits"].max())]
    styles = looks("variant", names.values()) | {names["majority"]: Look(names["majority"], GREY)}
    labels = {"dim": "Width", "value": "Test accuracy (%)"}
    rows = rows.assign(variant=rows["variant"].map(names))
    return figure(
        facets(rows, ["task"], lines, x="dim", y="value", hue="variant", looks=styles, labels=labels),
        f"Accuracy of the linear model on each network's output, at the highest precision. {SPREAD} {origin}",
        "Line chart of test accuracy against width, with two baselines.",
        styles.values(),
    )


def settling_table(results: pd.DataFrame, origin: str) -> Html:
    """Each width's held-out loss, from the cut to the end of its pairs' own training."""
    settling = select(results, metric="settling_loss").astype({"setting": int}).sort_values("setting")
    widths = settling.groupby("dim")
    shown = {
        "Loss when cut": widths["value"].first(),
        "Rounds of settling": widths["setting"].last().astype(str),
        "Loss when settled": widths["value"].last(),
        "Fall on a side's own text": held_out_falls(results),
    }
    caption = (
        f"Held-out loss, in nats a piece. The last column is the mean over both sides and all seeds. {origin}"
    )
    return table(pd.DataFrame(shown).rename(index="width {}".format), caption)


def by_task(values: pd.Series, spec: str = ".1f") -> list[str]:
    """ "12.0 on MR", for each task in the index."""
    return [f"{number(value, spec)} on {name_of(task)}" for task, value in values.items()]


def layers_table(results: pd.DataFrame, twins: pd.DataFrame, origin: str) -> Html:
    """`twins` holds the retrained models' cells, with a column for how their `vectors` were treated."""
    chosen = select(results, metric="common_mean").set_index(["algorithm", "task"])
    ends = select(twins, bits=[twins["bits"].min(), twins["bits"].max()])
    accuracy = ends.pivot_table("quality_new", ["algorithm", "task"], ["bits", "vectors"])
    accuracy.columns = [f"{bits_label(bits)}, {how}" for bits, how in accuracy.columns]
    shown = pd.DataFrame({"Layer": chosen["setting"], "Common mean": chosen["value"]}).join(accuracy)
    caption = (
        "The chosen layer, the percent of its vectors' squared length that their common mean takes, and the new "
        f"model's test accuracy. {origin}"
    )
    return table(shown.set_axis([", ".join(map(name_of, keys)) for keys in shown.index]), caption, digits=1)


def twin_slopes_table(results: pd.DataFrame, origin: str) -> Html:
    """The slope for precision of each retrained model and task."""

    def slopes(variant: str, split: str) -> pd.Series:
        groups = outcomes(results, split, "bert", variant).groupby(["algorithm", "task"])
        return pd.Series({", ".join(map(name_of, keys)): doubling_slope(own, "bits") for keys, own in groups})

    tested = {"As they come": slopes("retrained", "test"), "Centred": slopes("retrained_centred", "test")}
    shown = pd.DataFrame(tested)
    shown.insert(1, "The same, on validation", slopes("retrained", "valid").map(lambda slope: slope.value))
    caption = f"Points of disagreement a doubling, over all precisions, with 95% intervals on the test split. {origin}"
    return estimates_table(shown, dict.fromkeys(tested, ".2f"), caption)
