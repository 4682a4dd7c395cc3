"""The time that the kernel takes to answer one move of a JupyterLab slider, on the quick profile's cells."""

from functools import partial

from harness import report_growth, timed
from instability_sections.contents import load_params
from instability_sections.measures.analysis.distances import explorable_cells
from instability_sections.measures.figures.explorer import Explorer
from instability_sections.study import WholeStudy

if __name__ == "__main__":
    study = WholeStudy(load_params())
    explorer = Explorer(explorable_cells(study), study.measured("valid"), alpha=3, k=5)
    moves = [(explorer.alpha, step / 3) for step in range(25)] + [(explorer.k, k) for k in range(1, 1000, 40)]
    moves += [(explorer.budget, budget) for budget in explorer.budget.slider.options]
    slowest = max(timed(partial(setattr, setting.box, "value", value))[0] for setting, value in moves)
    report_growth(f"The slowest of {len(moves)} slider moves, against the limit", 0.1, slowest)
