"""How many bits a run says to keep. The choice is made on validation results, so that the test split can score it."""

import pandas as pd

# Differences of fewer points than these are not worth paying for.
NEAR_DISAGREEMENT, NEAR_ACCURACY = 0.5, 1.0


def enough_bits(cells: pd.DataFrame, outcome: str = "disagreement") -> int:
    """The lowest precision that is near the highest one in both mean `outcome` and mean quality."""
    means = cells.groupby("bits")[[outcome, "quality_new"]].mean()
    loss = means - means.iloc[-1]
    return int(means.index[(loss[outcome] <= NEAR_DISAGREEMENT) & (loss["quality_new"] >= -NEAR_ACCURACY)][0])
