"""What does gaze add to other measures? The pooled model and the elastic nets."""

from gazedash.results.alignment import BARDACH_2024, SIMILARITY_SETTINGS
from gazedash.results.analysis import Analysis, Table
from gazedash.results.classification import make_classification_table
from gazedash.results.models import explanation, net_tables, pooled_tables
from gazedash.results.models.nets import check_net_requirements
from gazedash.results.models.pooled import check_pooled_requirements, evaluate_target
from gazedash.results.models.text import describe_model_methods, summarize_pooled

FREEDMAN_LANE_1983 = (
    "Freedman and Lane (1983). A nonstochastic interpretation of reported significance levels. "
    "Journal of Business & Economic Statistics 1(4), 292–298."
)

TABLES = {
    "pooled_fits": Table(pooled_tables.build_fit_table, "The pooled model's fit to each measure."),
    "pooled_predictions": Table(pooled_tables.build_prediction_table, "Its held-out predictions."),
    "pooled_classification": make_classification_table(evaluate_target),
    "pooled_weights": Table(
        pooled_tables.build_share_table, "The share that it gives each feature family."
    ),
    "pooled_features": Table(
        pooled_tables.build_feature_weight_table, "Its weights of SR cells and metrics over folds."
    ),
    "pooled_families": Table(
        explanation.build_family_table, "Each family's own Q², and what is lost without it."
    ),
    "pooled_maps": Table(
        explanation.build_map_table, "Where high and low scorers look on each item.", True
    ),
    "pooled_items": Table(explanation.build_item_table, "How well each item predicts alone.", True),
    "pooled_learning_curves": Table(
        explanation.build_curve_table, "Q² with fewer participants, and with fewer items.", True
    ),
    "pooled_offsets": Table(
        explanation.build_offset_table, "Q² before and after offset correction.", True
    ),
    "model_comparison": Table(
        pooled_tables.build_comparison_table, "The pooled model beside the papers' models."
    ),
    "net_fits": Table(net_tables.build_fit_table, "Each elastic net's fit."),
    "net_gains": Table(
        net_tables.build_gain_table, "What measures add to gaze, and gaze to measures."
    ),
    "net_predictions": Table(net_tables.build_prediction_table, "The nets' held-out predictions."),
    "net_weights": Table(net_tables.build_weight_table, "The nets' weights over folds."),
    "regression": Table(net_tables.build_regression_table, "Multiple regressions of the score."),
    "net_tests": Table(net_tables.build_test_table, "The nets' shuffle tests.", True),
    "net_splits": Table(net_tables.build_split_table, "The nets' fit in random splits.", True),
}

COLUMNS = {
    "target": "What was predicted: the measure, its negative, or one level against another.",
    "baseline_q2": "The same as shared_baseline_q2.",
    "clipped": "Predictions held back to within one range of the training values.",
    "features": "A feature family, or all of them together.",
    "block": "The features that share one penalty.",
    "weight": "The mean over folds.",
    "weight_sd": "The weight's SD over folds.",
    "weight_min": "The least weight in any fold.",
    "weight_max": "The greatest weight in any fold.",
    "sign_agreement": "The share of folds in which the weight has the sign of its mean.",
    "q2_alone": "Q² of this family with no other predictor.",
    "q2_without": "Q² of the pooled model without this family.",
    "q2_lost": "The pooled model's Q² less that. Families overlap, so it is often near 0.",
    "item_r": "Held-out r of the prediction from this item alone, with what the baseline leaves.",
    "size": "Training participants, or items.",
    "q2_min": "The least Q² over the random subsets of this size.",
    "q2_max": "The greatest Q² over the random subsets of this size.",
    "q2_without_families": "Q² of the same model with the baseline's predictors alone.",
    "corrected": "Whose calibration offset was corrected. The setting corrects the flagged ones.",
    "shifted": "Participants whose gaze was shifted by their calibration offset.",
    "high": "Fixation time of the highest third, or of the later level. An even spread is 1.",
    "low": "Fixation time of the lowest third, or of the earlier level. An even spread is 1.",
    "gain": "Q² less that of the simpler net, on the same folds.",
    "gain_low": "Lower end of the gain's 95% interval.",
    "gain_high": "Upper end of the gain's 95% interval.",
    "gain_p": "One-sided p of the gain, from a paired t-test of the squared errors.",
    "added": "The features that the simpler net lacks. The verdict is about these.",
    "restating_score": "Measures that are the score under another name, and what became of them.",
    "folds_used": "In how many folds the weight was not 0.",
    "beta": "SDs of the score per SD of the predictor, with the others held fixed.",
    "se": "Standard error of beta.",
    "p_beta": "Two-sided t-test of beta, not corrected for the number of predictors.",
    "model_r2": "R² on the participants that it was fitted to, which flatters it.",
    "adjusted_r2": "R², adjusted for the number of predictors.",
    "p_model": "F-test of all the predictors together.",
}

ANALYSIS = Analysis(
    name="models",
    requirements={
        "The pooled model": check_pooled_requirements,
        "Elastic nets": check_net_requirements,
    },
    summarize=summarize_pooled,
    describe_methods=describe_model_methods,
    tables=TABLES,
    settings=(
        *SIMILARITY_SETTINGS,
        *("k", "trim", "drop_first", "components", "kept_components"),
        *("folds", "model_shuffles", "splits"),
        *("measure", "measure_set", "level", "model", "item", "participant"),
    ),
    columns=COLUMNS,
    references=(BARDACH_2024, FREEDMAN_LANE_1983),
)
