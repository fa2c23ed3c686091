"""`PYTHON eyefeatures_peer.py FIXATIONS.csv FEATURES.csv` extracts the peer's features per trial.

It runs in an environment that has eyefeatures, whose dependencies conflict with gazedash's.
"""

import sys

import pandas as pd
from eyefeatures.features import measures, stats
from eyefeatures.features.extractor import Extractor

STATISTICS = ["mean", "std", "median", "max"]
SACCADE_PROPERTIES = ("length", "speed", "direction_angle", "rotation_angle")
RECURRENCE_RADIUS = 0.05  # of the screen's width
MIN_FIXATIONS = 3


def extract_features(fixations: pd.DataFrame) -> pd.DataFrame:
    """Return 26 saccade, fixation, recurrence and entropy features, indexed by trial."""
    fixations = fixations[fixations.groupby("trial")["x"].transform("size") >= MIN_FIXATIONS]
    transformers = [
        stats.SaccadeFeatures(dict.fromkeys(SACCADE_PROPERTIES, STATISTICS)),
        stats.FixationFeatures({"duration": STATISTICS}),
        measures.RQAMeasures(rho=RECURRENCE_RADIUS, min_length=2, ignore_errors=True),
        measures.SpectralEntropy(ignore_errors=True),
        measures.GriddedDistributionEntropy(ignore_errors=True),
    ]
    extractor = Extractor(
        transformers, x="x", y="y", t="time", duration="duration", pk=["trial"], warn=False
    )
    features: pd.DataFrame = extractor.fit_transform(fixations.reset_index(drop=True))
    return features


if __name__ == "__main__":
    extract_features(pd.read_csv(sys.argv[1])).to_csv(sys.argv[2], index_label="trial")
