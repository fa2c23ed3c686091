"""The Study page: what is in this data, and can I trust it?"""

from gazedash.results.descriptives import ANALYSIS
from gazedash.views.parts import Click, Page, Panel
from gazedash.views.shared import PARTICIPANT
from gazedash.views.study import headlines, measures, offsets, quality

OPEN_SCANPATHS = Click(("participant",), page="scanpaths")

PAGE = Page(
    slug="study",
    title="Study",
    question="What is in this data, and can I trust it?",
    controls={
        "Exclusions": (quality.MIN_TRACKING, quality.EXCLUDE),
        "Calibration": (offsets.CORRECT_OFFSETS, PARTICIPANT),
        "Measures": (measures.GROUP,),
        "One pair": (measures.FIRST, measures.SECOND),
    },
    panels=(
        Panel("answer", "", quality.render_answer, export="study_counts"),
        Panel(
            "tracking",
            "Tracking quality",
            quality.render_tracking,
            "One point per participant. Click it for their scanpaths.",
            width=7,
            export="tracking",
            click=OPEN_SCANPATHS,
        ),
        Panel(
            "exclusions",
            "Exclusions",
            quality.render_exclusions,
            width=5,
            export="exclusions",
            click=OPEN_SCANPATHS,
        ),
        Panel(
            "neighbours",
            "Similar scanpaths",
            headlines.render_neighbors,
            "Q² is the variance predicted in held-out participants. Click a bar for more.",
            width=4,
            export="score_fits",
            click=Click((), page="scores"),
        ),
        Panel(
            "successor",
            "Scan patterns",
            headlines.render_successor,
            "The Successor page's first model. Click a bar for the others.",
            width=4,
            export="sr_overview",
            click=Click(("measure",), page="successor"),
        ),
        Panel(
            "pooled",
            "All of gaze, pooled",
            headlines.render_pooled,
            "One model on everything that gaze offers. Click a bar for more.",
            width=4,
            export="pooled_fits",
            click=Click(("measure",), page="models"),
        ),
        # Notes quote ids, which a pseudonymized report must not contain.
        Panel(
            "notes",
            "Notes from reading the files",
            quality.render_notes,
            export="study_notes",
            in_report=False,
        ),
        Panel(
            "offsets",
            "Calibration offsets",
            offsets.render_offsets,
            "The shift that best aligns each participant with the others. Click one to see it.",
            width=4,
            export="offsets",
            click=Click(("participant",), panel="offset_example"),
        ),
        Panel(
            "offset_example",
            "Before and after correction",
            offsets.render_example,
            "The item on which this participant made the most fixations.",
            width=8,
            export="offsets",
        ),
        Panel(
            "distributions",
            "Distributions",
            measures.render_distributions,
            "Each runs from its least value to its greatest. Click one to plot it against another.",
            export="distributions",
            click=Click(("second",), panel="pair"),
        ),
        Panel(
            "correlations",
            "Correlations",
            measures.render_correlations,
            "Pearson's r among the participants with both values. Click a cell to see the pair.",
            width=8,
            export="correlations",
            click=Click(("first", "second"), panel="pair"),
        ),
        Panel(
            "pair",
            "One pair",
            measures.render_pair,
            width=4,
            export="participant_values",
            click=OPEN_SCANPATHS,
        ),
        Panel("descriptives", "Descriptives", measures.render_descriptives, export="descriptives"),
    ),
    tables=ANALYSIS.tables,
    columns=ANALYSIS.columns,
)
