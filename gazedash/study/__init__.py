"""The data model: a study's tables, their validation, and the arrays that analyses read."""

from gazedash.study.assemble import assemble
from gazedash.study.config import Config
from gazedash.study.directory import compute_fingerprint, load_study, read_tables
from gazedash.study.edit import read_aois, save_aois, save_config, save_default_settings
from gazedash.study.gaze import ROLE_LETTERS, ROLES, Gaze
from gazedash.study.identifiers import find_identifier_columns
from gazedash.study.labels import Labels
from gazedash.study.model import Study, Tables
from gazedash.study.quality import DataQualityWarning
from gazedash.study.save import save_study
from gazedash.study.selection import (
    SELECTION_SETTINGS,
    apply_settings,
    describe_selection,
    get_exclusion_reasons,
)
from gazedash.study.stimuli import StimulusBox, make_stimulus_file_name
from gazedash.study.where import get_filter_labels, list_filter_columns

__all__ = [
    "ROLES",
    "ROLE_LETTERS",
    "SELECTION_SETTINGS",
    "Config",
    "DataQualityWarning",
    "Gaze",
    "Labels",
    "StimulusBox",
    "Study",
    "Tables",
    "apply_settings",
    "assemble",
    "compute_fingerprint",
    "describe_selection",
    "find_identifier_columns",
    "get_exclusion_reasons",
    "get_filter_labels",
    "list_filter_columns",
    "load_study",
    "make_stimulus_file_name",
    "read_aois",
    "read_tables",
    "save_aois",
    "save_config",
    "save_default_settings",
    "save_study",
]
