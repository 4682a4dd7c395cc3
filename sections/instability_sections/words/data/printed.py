"""What the two papers print, and our summary of the first one's released measurements: see results/."""

import pandas as pd

from instability.machine.layout import project_root


def printed(name: str) -> pd.DataFrame:
    path = project_root() / "results" / "printed" / f"{name}.csv"
    return pd.read_csv(path, dtype={"table": str}, engine="pyarrow")


def reanalysed(name: str) -> pd.DataFrame:
    return pd.read_csv(project_root() / "results" / "authors" / f"{name}.csv", engine="pyarrow")
