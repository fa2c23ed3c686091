"""Does the way people look predict how well they do?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gazedash.analysis.similarity import similarity
from gazedash.api import (
    Result,
    compare_groups,
    compare_models,
    describe_study,
    explore_scanpaths,
    find_strategies,
    fit_successor,
    predict_scores,
    predict_traits,
)
from gazedash.errors import InputError, Unavailable
from gazedash.stats.verdict import Verdict
from gazedash.study import DataQualityWarning, Study, load_study

if TYPE_CHECKING:
    from gazedash.prediction.fitting import fit_model
    from gazedash.prediction.model import FittedModel, load_model

# These modules import scikit-learn, which is slow, so they load on first use.
_LAZY_MODULES = {
    "FittedModel": "gazedash.prediction.model",
    "fit_model": "gazedash.prediction.fitting",
    "load_model": "gazedash.prediction.model",
}

__all__ = [
    "DataQualityWarning",
    "FittedModel",
    "InputError",
    "Result",
    "Study",
    "Unavailable",
    "Verdict",
    "compare_groups",
    "compare_models",
    "describe_study",
    "explore_scanpaths",
    "find_strategies",
    "fit_model",
    "fit_successor",
    "load_model",
    "load_study",
    "predict_scores",
    "predict_traits",
    "similarity",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY_MODULES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY_MODULES})
