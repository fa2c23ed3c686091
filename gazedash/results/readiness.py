"""Which analyses a study has the inputs for, found without running any."""

from collections.abc import Callable

from gazedash.errors import Unavailable
from gazedash.results.registry import ANALYSES
from gazedash.results.run import Run
from gazedash.study import Study


def check_readiness(study: Study) -> dict[str, str]:
    """Return what each part of each analysis lacks, by its label; "" where it lacks nothing."""
    run = Run(study)
    return {
        label: find_unmet_requirement(run, check)
        for analysis in ANALYSES.values()
        for label, check in analysis.requirements.items()
    }


def find_unmet_requirement(run: Run, check: Callable[[Run], object]) -> str:
    try:
        check(run)
    except Unavailable as reason:
        return str(reason)
    return ""
