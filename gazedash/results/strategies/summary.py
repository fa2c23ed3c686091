"""The summary and the methods text of the Strategies analysis."""

from contextlib import suppress
from itertools import compress

import pandas as pd

from gazedash.analysis.indicators import ELIMINATION, LABEL_THRESHOLD, MATCHING
from gazedash.analysis.similarity import get_similarity_measure
from gazedash.errors import Unavailable
from gazedash.formatting import (
    format_count,
    format_number,
    format_p_clause,
    join_sentences,
    join_words,
)
from gazedash.results.alignment import (
    describe_constant_sequences,
    describe_similarity,
)
from gazedash.results.analysis import Summary, Tone
from gazedash.results.fit import TONES
from gazedash.results.run import Run
from gazedash.results.scanpaths.trials import get_item_index
from gazedash.results.scores.fits import get_informative_items
from gazedash.results.strategies import indicators, representatives
from gazedash.stats.verdict import MIN_PARTICIPANTS, Verdict

# A first group with at least this share of an item's trials leaves nothing to compare it with.
DOMINANT_SHARE = 0.9


def summarize(run: Run) -> Summary:
    representatives.check_requirements(run)
    try:
        groups = _describe_groups(run, representatives.get_item_strategies(run))
    except Unavailable as reason:
        groups = str(reason)
    claim, tone = _describe_claim(run)
    note = join_sentences(
        _describe_informative_filter(run),
        _describe_dominant_groups(run) or describe_constant_sequences(run),
    )
    return Summary(join_sentences(groups, claim), tone, note=note)


def _describe_groups(run: Run, table: pd.DataFrame) -> str:
    first, rates = table.iloc[0], table["success_rate"].dropna()
    text = (
        f"On {first['item']}, the most typical scanpath stands for {first['people']:,} of "
        f"{first['people'] / first['share']:,.0f} participants."
    )
    name, pattern = ("mean points", "{:.3g}") if run.study.is_graded else ("success", "{:.0%}")
    if rates.nunique() > 1:
        low, high = map(pattern.format, (rates.min(), rates.max()))
        return f"{text} The {len(rates)} groups range in {name} from {low} to {high}."
    if first["answered"]:
        return (
            f"{text} Of these, {first['answered']:,} answered ({name}: "
            f"{pattern.format(first['success_rate'])})."
        )
    return text


def _describe_claim(run: Run) -> tuple[str, Tone]:
    """State the verdict on the strategy index against success, over all items."""
    try:
        row = indicators.build_block_correlation_table(run).iloc[-1]
    except Unavailable:
        return "", "plain"

    def format_test(r: float, p: float) -> str:
        return f"r = {format_number(r)}, corrected {format_p_clause(p)}"

    verdict = Verdict(row["verdict"])
    raw_test = format_test(row["r_raw"], row["p_raw_adjusted"])
    partial_test = "partial " + format_test(row["r_success"], row["p_success_adjusted"])
    strategy = MATCHING if row["r_raw"] > 0 else ELIMINATION
    success = "get more points" if run.study.is_graded else "are right more often"
    confounds = join_words(["the amount of gaze", *run.settings.covariates])
    text = {
        Verdict.PREDICTS: f"Across items, participants who lean to {strategy} {success}, beyond "
        f"{confounds} ({partial_test}).",
        Verdict.FAILS_CONTROL: f"Across items, the signs go with success ({partial_test}), but not "
        "with the end of each trial cut: that may be a last look at the chosen answer.",
        Verdict.RELATED: "Across items there is no evidence that either strategy works better "
        f"beyond {confounds} ({partial_test}; raw r = {format_number(row['r_raw'])}).",
        Verdict.NO_EVIDENCE: "Across items there is no evidence that either strategy works better "
        f"({raw_test}).",
        Verdict.UNTESTED: "Whether either strategy works better has not been tested: that needs "
        f"{MIN_PARTICIPANTS} independent participants who differ in signs and outcomes.",
    }[verdict]
    return text, TONES[verdict]


def _describe_informative_filter(run: Run) -> str:
    if not run.settings.informative:
        return ""
    try:
        items = list(compress(run.study.items, get_informative_items(run)))
    except Unavailable as reason:
        return str(reason)
    item = run.study.items[get_item_index(run)]
    return (
        f"Informative items depend on k: at k = {run.settings.k}, they are {len(items):,} of "
        f"{len(run.study.items):,}, {'with' if item in items else 'without'} {item}."
    )


def _describe_dominant_groups(run: Run) -> str:
    """Say so if one group holds nearly everyone on the selected item, or on most items."""
    items, selected_item = list(range(len(run.study.items))), get_item_index(run)
    groups = [one.group for one in representatives.get_representatives(run, items)]
    is_dominated = [len(group) > 0 and (group == 0).mean() >= DOMINANT_SHARE for group in groups]
    if not is_dominated[selected_item] and 2 * sum(is_dominated) <= len(items):
        return ""
    uses_sequences = get_similarity_measure(run.settings.alignment).uses_sequences
    return (
        f"One strategy holds everyone, or at least {DOMINANT_SHARE:.0%}, on {sum(is_dominated):,} "
        f"of {format_count(len(items), 'item')}. Lower list_size, or change "
        f"{'alphabet' if uses_sequences else 'alignment'}."
    )


def describe_methods(run: Run) -> str:
    representatives.check_requirements(run)
    settings = run.settings
    success = "mean points, with a t" if run.study.is_graded else "success rate, with a Wilson"
    sentences = [
        describe_similarity(run),
        "Representative strategies (Bardach et al., 2024) came from up to "
        f"{format_count(settings.rounds, 'round')} per item over lists of each participant's "
        f"{settings.list_size} most similar others, with ties included.",
    ]
    if pd.notna(run.study.scores).any():
        sentences.append(f"Each group is reported with its {success} interval.")
    with suppress(Unavailable):
        indicators.check_requirements(run)
        sentences.append(
            f"A group was labelled {MATCHING} or {ELIMINATION} where the mean Cliff's delta of its "
            f"strategy signs against the item's other trials reached ±{LABEL_THRESHOLD}."
        )
        indicators.check_correlation_requirements(run)
        confounds = ["fixation count", "its logarithm", "log fixation time", *settings.covariates]
        sentences.append(
            "Signs and outcomes were centred by item and averaged per participant or cluster. A "
            "sign was said to go with success if its correlation passed a two-sided test with "
            f"Benjamini-Hochberg correction both before and after {join_words(confounds)} were "
            f"partialled out, and still passed with the last {settings.trim:.0%} of each trial cut."
        )
    return join_sentences(*sentences)
