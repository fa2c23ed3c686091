"""The Strategies page: which ways of solving an item recur, and which work?"""

import numpy as np

from gazedash.analysis.indicators import DIRECTIONS, LABEL_THRESHOLD, STRATEGY_INDEX
from gazedash.errors import Unavailable
from gazedash.figures.strategies import (
    plot_correlation_map,
    plot_groups_by_item,
    plot_index_against_score,
    plot_indicators_by_block,
)
from gazedash.figures.timeline import plot_representatives
from gazedash.formatting import format_count
from gazedash.results.alignment import get_alphabet
from gazedash.results.inputs import get_states
from gazedash.results.scanpaths.trials import find_trial, get_item_index
from gazedash.results.strategies import ANALYSIS, indicators, representatives
from gazedash.results.strategies.representatives import get_item_strategies
from gazedash.views.controls import Slider, Switch
from gazedash.views.parts import Click, Content, Page, Panel
from gazedash.views.shared import ITEM, SEQUENCE_CONTROLS, K
from gazedash.views.view import View
from gazedash.views.wording import render_summary

LIST_SIZE = Slider(
    "list_size", "List size", 1, 50, paper=11, help="How many most similar others each one lists."
)
ROUNDS = Slider("rounds", "Rounds", 1, 8, paper=3)
INFORMATIVE = Switch(
    "informative",
    "Informative items only",
    help="Those on which gaze predicts the outcome. They depend on k.",
)

LABEL_RULE = (
    "For each sign, a group's trials are compared with the item's other trials: the share of pairs "
    "in which the group's looks more like constructive matching (fewer and slower toggles, more "
    "time on the question, a longer first stay, a later first option, fewer options), less the "
    "share in which it looks less so. The lean is the mean over the signs. From "
    f"{LABEL_THRESHOLD} up it is labelled constructive matching, and from −{LABEL_THRESHOLD} down "
    "response elimination."
)
CLAIM_RULE = (
    "The amount of gaze is partialled out, since longer trials have more toggles wherever gaze "
    "falls. * marks a sign that passes the corrected test with and without that, and with the end "
    "of each trial cut."
)


def render_answer(view: View) -> Content:
    return render_summary(ANALYSIS.summarize(view.with_controls(ITEM)))


def render_representatives(view: View) -> Content:
    view = view.with_controls(ITEM)
    table, item = get_item_strategies(view), get_item_index(view)
    trials = np.array([find_trial(view, name, item) for name in table["participant"]])
    states = get_states(view, get_alphabet(view))
    return Content(figure=plot_representatives(view.study, table, trials, states))


def render_group_indicators(view: View) -> Content:
    indicators.check_requirements(view)
    table = get_item_strategies(view.with_controls(ITEM))
    names = [name for name in DIRECTIONS if name in table]
    return Content(table=table[["rank", "label", STRATEGY_INDEX, *names]])


def render_groups_by_item(view: View) -> Content:
    table = representatives.build_strategy_table(view.with_settings(item=None))
    if table.empty:
        raise Unavailable(
            "No item has two similar scanpaths. Add participants, or use fewer letters."
        )
    figure = plot_groups_by_item(table, view.get_highlight(ITEM), view.study.is_graded)
    return Content(figure=figure, note=_describe_filter(view))


def render_item_correlations(view: View) -> Content:
    table = indicators.build_item_correlation_table(view.with_settings(item=None))
    if table.empty:
        raise Unavailable("None of these items has both strategy signs and outcomes.")
    figure = plot_correlation_map(table, "item", view.get_highlight(ITEM))
    return Content(figure=figure, note=_describe_filter(view))


def render_block_correlations(view: View) -> Content:
    table = indicators.build_block_correlation_table(view)
    return Content(figure=plot_correlation_map(table, "block"))


def render_blocks(view: View) -> Content:
    note = "" if view.study.blocks.names else "To compare blocks, add a block column to trials.csv."
    figure = plot_indicators_by_block(indicators.build_block_table(view))
    return Content(figure=figure, note=note)


def render_participants(view: View) -> Content:
    table = indicators.build_participant_table(view).dropna(subset="score")
    if table.empty:
        raise Unavailable("There are no scores. Add outcomes (correct or points) to trials.csv.")
    return Content(figure=plot_index_against_score(table))


def _describe_filter(view: View) -> str:
    if not view.settings.informative:
        return ""
    n_items = len(indicators.list_selected_items(view.with_settings(item=None)))
    return f"Only the {format_count(n_items, 'informative item')} at k = {view.settings.k}."


PAGE = Page(
    slug="strategies",
    title="Strategies",
    question="Which ways of solving it recur, and which work?",
    controls={
        "Representatives": (ITEM, LIST_SIZE, ROUNDS),
        "Items": (INFORMATIVE, K),
        "Sequences": SEQUENCE_CONTROLS,
    },
    panels=(
        Panel("answer", "", render_answer),
        Panel(
            "representatives",
            "Representative scanpaths",
            render_representatives,
            "Each is the scanpath that most of the remaining participants list among their most "
            "similar. Success counts those of its group who answered. Click to see the scanpath on "
            "the screen.",
            width=8,
            export="strategies",
            click=Click(("participant",), "scanpaths"),
            preload=("list_size",),
        ),
        Panel(
            "every_item",
            "Every item's groups",
            render_groups_by_item,
            "A circle is a representative's group. Click to open its item.",
            width=4,
            export="strategies",
            click=Click(("item",), panel="representatives"),
        ),
        Panel(
            "signs",
            "Which way each group leans",
            render_group_indicators,
            LABEL_RULE,
            export="strategies",
        ),
        Panel(
            "signs_by_block",
            "Signs and success, by block",
            render_block_correlations,
            "Correlation, over participants, of each sign with success, both taken against each "
            f"item's mean. {CLAIM_RULE}",
            width=6,
            export="sign_success_by_block",
        ),
        Panel(
            "people",
            "Each participant's lean and score",
            render_participants,
            "The mean lean of a participant's trials, with nothing partialled out: a slope here "
            "can come from the length of the trials alone. Click to see their scanpath.",
            width=6,
            export="person_signs",
            click=Click(("participant",), "scanpaths"),
        ),
        Panel(
            "signs_by_item",
            "Signs and success, by item",
            render_item_correlations,
            f"Correlation, over an item's trials, of each sign with success. {CLAIM_RULE} Click to "
            "open the item.",
            export="sign_success_by_item",
            click=Click(("item",), panel="representatives"),
        ),
        Panel(
            "blocks",
            "Blocks compared",
            render_blocks,
            "The mean over participants, with its 95% interval. In a timed test, later blocks hold "
            "only the participants who reached them.",
            export="block_signs",
        ),
    ),
    tables=ANALYSIS.tables,
    columns=ANALYSIS.columns,
)
