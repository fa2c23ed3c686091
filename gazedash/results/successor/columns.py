"""The meanings of the SR tables' columns."""

from gazedash.results import fit

COLUMNS = fit.COLUMNS | {
    "model": "successor is the SR; transitions is the same with γ = 0; metrics is a regression on "
    "fixation duration, saccade amplitude and fixations per trial.",
    "observed": "The measure as modelled: negated where lower is better.",
    "predicted": "From a model that never saw this participant's value.",
    "negated": "Whether lower is better, so that values and signs refer to the negated measure.",
    "level": "For a group, the level that higher values and positive weights go with.",
    "clipped": "Whether the prediction was held to within one range of the training values.",
    "n_clipped": "The number of predictions held to within one range of the training values.",
    "fold": "The fold that held the participant out.",
    "alpha": "The SR's learning rate.",
    "gamma": "The SR's discount.",
    "sender": "The state that a step leaves, from 1.",
    "receiver": "The state that follows, sooner or later.",
    "value": "The participant's mean SR cell, adjusted for items unless adjust_items is off.",
    "weight": "Change in the measure per SD of this SR cell, as a mean over folds.",
    "captured": "The share of the measure's training variance, as a mean over folds.",
    "training_r2": "R² on the participants that the model was fitted to, which flatters it.",
    "grid_r": "What p tests: cross-validated r with α and γ chosen on the grid alone, and with "
    "item-adjusted SRs whitened.",
    "gain": "The SR model's Q² less this model's.",
    "gain_low": "Lower end of the gain's 95% interval.",
    "gain_high": "Upper end of the gain's 95% interval.",
    "metrics_q2": "Q² of the three traditional metrics.",
    "tests": "How many tests the correction is across.",
    "match": "Correlation of the trial's SR with the mean weight matrix.",
    "fixations": "Fixations that SRs learn from.",
    "part": "A measure in the factor.",
    "loading": "How closely the measure follows the factor, from −1 to 1.",
}
