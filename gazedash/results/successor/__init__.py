"""The successor representation (SR) analysis of a run."""

from gazedash.results.analysis import Analysis
from gazedash.results.successor.columns import COLUMNS
from gazedash.results.successor.fits import check_requirements
from gazedash.results.successor.tables import TABLES
from gazedash.results.successor.text import REFERENCE, describe_methods, summarize

ANALYSIS = Analysis(
    name="successor",
    requirements={"Successor representations": check_requirements},
    summarize=summarize,
    describe_methods=describe_methods,
    tables=TABLES,
    settings=(
        *("measure", "measure_set", "level", "space", "more_spaces", "alpha", "gamma"),
        *("drop_first", "components", "kept_components", "folds", "trim"),
        *("border_percent", "grid_rows", "grid_columns", "hotspots"),
    ),
    columns=COLUMNS,
    references=(REFERENCE,),
)
