"""The share of new simulated participants whose 95% interval holds their value.

Run `python -m benchmarks.interval_coverage [N_STUDIES]`.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from gazedash import fit_model
from gazedash.simulate.null_designs import simulate_design_tables
from gazedash.study import assemble

N_TRAINING, N_NEW, N_ITEMS = 60, 200, 12
ITEM_COUNTS = (N_ITEMS, 6, 2)  # the most that a new participant keeps, drawn at random
CASES = (
    ("pooled", "complete", "ability"),
    ("pooled", "complete", "group"),
    ("pooled", "timed", "score"),
    ("pooled", "sessions", "ability"),
    ("neighbours", "complete", "ability"),
    ("successor", "complete", "ability"),
)


def measure_coverage(model_name, design, measure, seed):
    """Yield a row for each of ITEM_COUNTS."""
    tables = simulate_design_tables(design, seed, N_TRAINING + N_NEW, N_ITEMS, effect=1)
    tables.participants["group"] = 1.0 * (tables.participants["ability"] > 0)
    study = assemble(tables)
    training_ids = tables.participants["participant"][:N_TRAINING]
    training = study.select({"participant": training_ids})
    model = fit_model(training, measure, model_name, shuffles=0, model_shuffles=0, space="roles")
    observed = study.measures.assign(score=study.scores)[measure].drop(training_ids)
    fixations = tables.fixations[~tables.fixations["participant"].isin(training_ids)]
    trials = fixations[["participant", "item"]].drop_duplicates().sample(frac=1, random_state=seed)
    for item_count in ITEM_COUNTS:
        kept = fixations.merge(trials.groupby("participant").head(item_count))
        table = model.predict(assemble(replace(tables, fixations=kept))).set_index("participant")
        low, high = table["low"][observed.index], table["high"][observed.index]
        yield {
            **{"model": model_name, "design": design, "measure": measure, "items": item_count},
            "coverage": observed.between(low, high).mean(),
            "width": np.mean(high - low) / (1 if measure == "group" else observed.std()),
        }


def main(n_studies=10):
    for case in CASES:
        rows = [row for seed in range(n_studies) for row in measure_coverage(*case, seed)]
        summary = pd.DataFrame(rows).groupby(["model", "design", "measure", "items"], sort=False)
        statistics = summary.agg({"coverage": ["mean", "sem", "min"], "width": "mean"})
        print(statistics.round(3).to_string(), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
