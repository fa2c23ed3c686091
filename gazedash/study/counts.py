"""A textual summary of a study's contents."""

import numpy as np

from gazedash.formatting import format_count, format_list, format_number, make_natural_sort_key
from gazedash.study.gaze import ROLES
from gazedash.study.model import Study


def summarize_counts(study: Study) -> dict[str, str]:
    """Return one line of text per heading. Groups and conditions appear only if there are any."""
    gaze = study.gaze
    participants = _format_ids(study.participant_ids)
    if not gaze.has_gaze.all():
        participants += f"; {gaze.has_gaze.sum():,} with fixations"
    fixations = [f"{len(gaze.x):,} in {format_count(gaze.n_trials, 'trial')}"]
    fixations += [f"{count:,} more not used ({reason})" for reason, count in study.dropped.items()]
    if gaze.off_screen:
        fixations.append(f"{gaze.off_screen:,} off the screen (kept)")
    aois = (
        f"{format_count(len(gaze.aoi_names), 'name')}, holding {(gaze.aoi >= 0).mean():.0%} of "
        f"fixations; roles: {format_list(ROLES[role] for role in gaze.defined_roles) or 'none'}"
    )
    groups = {name: column.cat.categories for name, column in study.groups.items()}
    conditions = {name: labels.names for name, labels in study.conditions.items()}
    summary = {
        "People": participants,
        "Items": _format_ids(study.items),
        "Fixations": "; ".join(fixations),
        "Screen": "{} × {}".format(*gaze.screen) if gaze.screen else "not known",
        "AOIs": aois if gaze.aoi_names else "none",
        "Outcomes": _describe_outcomes(study),
        "Measures": format_list(study.measures.columns, 6) or "none",
        "Pictures": f"{len(study.stimuli):,} of {len(study.items):,}" if study.stimuli else "none",
    }
    for heading, variables in (("Groups", groups), ("Conditions", conditions)):
        if variables:
            texts = [f"{name} ({format_list(levels, 4)})" for name, levels in variables.items()]
            summary[heading] = "; ".join(texts[:6]) + ("; …" if len(texts) > 6 else "")
    return summary


def _format_ids(ids: tuple[str, ...]) -> str:
    return f"{len(ids):,} ({format_list(sorted(ids, key=make_natural_sort_key), 4)})"


def _describe_outcomes(study: Study) -> str:
    outcomes = study.outcomes[np.isfinite(study.outcomes)]
    if not len(outcomes):
        return "none"
    if study.is_graded:
        return f"{len(outcomes):,}, with a mean of {format_number(outcomes.mean())} points"
    return f"{len(outcomes):,}, of which {outcomes.mean():.0%} are right"
