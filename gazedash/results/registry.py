"""Every analysis, and every exported table."""

from gazedash.results import (
    descriptives,
    groups,
    models,
    scanpaths,
    scores,
    strategies,
    successor,
    traits,
)
from gazedash.results.analysis import Analysis, Table

ANALYSES: dict[str, Analysis] = {
    module.ANALYSIS.name: module.ANALYSIS
    for module in (descriptives, scanpaths, strategies, scores, traits, successor, groups, models)
}
TABLES: dict[str, Table] = {
    name: table for analysis in ANALYSES.values() for name, table in analysis.tables.items()
}
