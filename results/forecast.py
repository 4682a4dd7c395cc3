"""Makes results/forecast: python results/forecast.py tune | calibrate

Both see the quick profile alone, so that the reference run can judge the result.
Set INSTABILITY_DATA to use a data folder.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd

import instability as ins
from instability.analysis.cells import CELL
from instability.analysis.forecast import FORECASTS, SCORES, calibrate, with_forecasts
from instability.analysis.selection import score_criteria
from instability.measures.margins import label_factor, raw_forecast
from instability.pipeline.jobs import with_inputs_as
from instability.sections.forecast import features, word_plan

FOLDER, COVERAGE = Path(__file__).parent / "forecast", 0.9
PENALTIES = (0.03, 0.1, 0.3, 1, 3, np.inf)


def quick(jobs):
    return ins.open_study("quick", forecast_runs=2, jobs=jobs)


def save(frame, name):
    frame.to_csv(FOLDER / name, index=False, float_format="%.6g", lineterminator="\n")


def tune(options):
    """Scores every penalty under each covariance of the labels, for forecasts from texts."""
    study, rows, factors = quick(options.jobs), [], {}
    cells = study.measured()
    for each in word_plan(study.params):
        given = with_inputs_as(each.job.arguments, study.result)
        for name, task in given["tasks"].items():
            if (key := (each.job.batch, name)) not in factors:
                factors[key] = label_factor(features(given["anchors"], task))
            x, y = features(given["pair"], task)
            covariances = {"anchors": factors[key], "own spans": label_factor((x, y)), "identity": None}
            forecasts = {
                f"{covariance}: {penalty:g}": raw_forecast(x, y, labels, penalty)
                for covariance, labels in covariances.items()
                for penalty in PENALTIES
            }
            rows.append({key: each.keys[key] for key in CELL} | {"task": name} | forecasts)
    scores = score_criteria(cells.merge(pd.DataFrame(rows)), list(forecasts))
    save(scores.groupby("criterion", sort=False)[list(SCORES)].mean().reset_index(), "tuning.csv")


def fit_levels(options):
    study = quick(options.jobs)
    cells = with_forecasts(study.measured(), study.table("forecast"))
    factors = {
        kind: {name: round(value, 4) for name, value in calibrate(cells, kind, COVERAGE).items()}
        for kind in FORECASTS
    }
    record = {"format_version": 1, "coverage": COVERAGE, "cells": len(cells), "factors": factors}
    (FOLDER / "calibration.json").write_text(json.dumps(record, indent=1) + "\n")


if __name__ == "__main__":
    steps = {"tune": tune, "calibrate": fit_levels}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="+", choices=list(steps))
    parser.add_argument("--jobs", default=0, help="as for `instability sweep`")
    arguments = parser.parse_args()
    for step in arguments.steps:
        steps[step](arguments)
