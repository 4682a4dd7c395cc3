"""The values that the two papers print, kept under results/printed."""

import pandas as pd

from instability.layout import project_root


def printed(name: str) -> pd.DataFrame:
    return pd.read_csv(project_root() / "results" / "printed" / f"{name}.csv", dtype={"table": str})
