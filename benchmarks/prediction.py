"""Held-out Q² of the pooled model beside a feature library, on the same folds.

    python -m benchmarks.prediction --peer-python PYTHON STUDY:MEASURE[,MEASURE] ...

PYTHON is an interpreter that has eyefeatures. Its features are averaged over each participant's
trials, and the better of a ridge regression and a random forest is reported, which favors the peer.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gazedash.arrays import Floats
from gazedash.results import Run
from gazedash.results.fit import Evaluation
from gazedash.results.models.pooled import evaluate_target
from gazedash.study import Gaze, load_study

PEER_SCRIPT = Path(__file__).with_name("eyefeatures_peer.py")


def extract_peer_features(gaze: Gaze, peer_python: str) -> Floats:
    """Return (participants, features) means over trials, with NaN where there is no value."""
    width = gaze.screen[0] if gaze.screen else np.nanmax(gaze.x)
    fixations = {
        "trial": gaze.expand_to_fixations(np.arange(gaze.n_trials)),
        "x": gaze.x / width,
        "y": gaze.y / width,
        "time": gaze.time_from_onset_ms,
        "duration": gaze.duration_ms,
    }
    with tempfile.TemporaryDirectory() as directory:
        input_file, output_file = Path(directory, "fixations.csv"), Path(directory, "features.csv")
        pd.DataFrame(fixations).dropna().to_csv(input_file, index=False)
        # -I keeps this environment and the script's directory out of the peer's import path.
        subprocess.run([peer_python, "-I", PEER_SCRIPT, input_file, output_file], check=True)
        features = pd.read_csv(output_file, index_col="trial").replace([np.inf, -np.inf], np.nan)
    means = features.groupby(gaze.trial_participant[features.index]).mean()
    return means.reindex(range(gaze.n_participants)).to_numpy(float)


def score_peer_models(features: Floats, evaluation: Evaluation) -> dict[str, float]:
    is_fitted = evaluation.folds >= 0
    values, folds = (
        evaluation.target.values[is_fitted],
        PredefinedSplit(evaluation.folds[is_fitted]),
    )
    models = {
        "ridge": RidgeCV(np.logspace(-2, 5, 30)),
        "forest": RandomForestRegressor(
            200, min_samples_leaf=3, max_features=1 / 3, random_state=0
        ),
    }
    scores = {}
    for name, model in models.items():
        pipeline = make_pipeline(SimpleImputer(), StandardScaler(), model)
        predicted = cross_val_predict(pipeline, features[is_fitted], values, cv=folds)
        scores[f"peer, {name}"] = r2_score(values, predicted)
    return scores


def compare_models(directory: Path, measures: list[str], peer_python: str) -> Iterator[dict]:
    run = Run(load_study(directory, warn=False))
    features = extract_peer_features(run.study.gaze, peer_python)
    for measure in measures:
        evaluation = evaluate_target(run, measure)
        if len(evaluation.predicted) > 1:
            raise SystemExit(f"{measure} has more than two levels, and so no one peer regression.")
        peer_scores = score_peer_models(features, evaluation)
        yield {
            "study": directory.name,
            "measure": measure,
            "n": evaluation.metrics.n,
            "baseline": evaluation.baseline.q2,
            **peer_scores,
            "peer, better": max(peer_scores.values()),
            "pooled": evaluation.metrics.q2,
            "pooled AUC": evaluation.to_row().get("auc"),
            "verdict": evaluation.verdict.value,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peer-python", required=True, help="an interpreter with eyefeatures")
    parser.add_argument("targets", nargs="+", metavar="STUDY:MEASURE[,MEASURE]")
    arguments, rows = parser.parse_args(), []
    for target in arguments.targets:
        directory, _, measures = target.rpartition(":")
        rows += compare_models(Path(directory), measures.split(","), arguments.peer_python)
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.2f}".format, na_rep="–"))


if __name__ == "__main__":
    main()
