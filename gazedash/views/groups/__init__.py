"""The Groups page: how groups or conditions differ."""

from gazedash.results.groups import ANALYSIS
from gazedash.views.groups import panels
from gazedash.views.groups.controls import (
    ALPHA,
    COMPARE_BY,
    GAMMA,
    LEVEL,
    MAP_ITEM,
    METRIC,
    SPACE,
)
from gazedash.views.parts import Click, Page, Panel
from gazedash.views.shared import SEQUENCE_CONTROLS

PAGE = Page(
    "groups",
    "Groups",
    "How do they differ?",
    {
        "Comparison": (COMPARE_BY, MAP_ITEM, METRIC, SPACE, LEVEL),
        "Similarity": SEQUENCE_CONTROLS,
        "Successor representations": (ALPHA, GAMMA),
    },
    (
        Panel("answer", "", panels.render_answer, export="group_differences"),
        Panel(
            "density",
            "Where they look",
            panels.render_density,
            "The difference in the share of fixation time. An outlined cluster passes the test, "
            "corrected across this one map. The test does not fix the cluster's exact edge.",
            width=6,
            export="density_differences",
        ),
        Panel(
            "aoi_metrics",
            "AOI metrics",
            panels.render_aoi_metrics,
            "Each dot is a participant's mean, and a bar is the level's. The adjustment for items "
            "can put a dot below 0. Click a dot for that participant's scanpaths.",
            width=6,
            export="aoi_means",
            click=Click(("participant",), page="scanpaths"),
        ),
        Panel(
            "aoi_differences",
            "Differences in this metric",
            panels.render_aoi_differences,
            "With 95% intervals. p is corrected across every region, metric and level.",
            export="aoi_differences",
        ),
        Panel(
            "transitions",
            "Transitions",
            panels.render_transitions,
            "The share of a trial's steps that lead from the sender to the receiver. The diagonal "
            "is staying. Hover for the intervals.",
            width=6,
            export="transition_differences",
        ),
        Panel(
            "srs",
            "Successor representations",
            panels.render_srs,
            "How much the receiver is expected over the next few fixations after the sender.",
            width=6,
            export="sr_differences",
        ),
        Panel(
            "time_courses",
            "AOI share over time",
            panels.render_time_courses,
            "Up to the median trial's end. The bands part where the difference's 95% interval "
            "excludes 0. A bar marks a cluster that passes the test across all times and regions.",
            export="time_course_differences",
        ),
        Panel(
            "items",
            "Items that differ most",
            panels.render_items,
            "In order of evidence, corrected across all items. Click an item for its map.",
            width=5,
            export="group_differences",
            click=Click(("item",), panel="density"),
        ),
        Panel(
            "levels",
            "The data at each level",
            panels.render_levels,
            "Fewer trials or fixations at one level make its scanpaths less alike, wherever its "
            "participants look. The tests allow for that.",
            width=7,
            export="group_levels",
        ),
        Panel(
            "classification",
            "Can gaze tell a participant's group?",
            panels.render_classification,
            "Held-out participants only. The Traits, Successor and Models pages show each model's "
            "ROC curve and confusion matrix.",
            export="group_fits",
        ),
    ),
    ANALYSIS.tables,
    ANALYSIS.columns,
)
