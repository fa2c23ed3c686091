"""The pages, described without any web framework."""

from gazedash.results.registry import ANALYSES
from gazedash.settings import COMMON_SETTINGS
from gazedash.views import groups, models, scanpaths, scores, strategies, study, successor, traits
from gazedash.views.parts import Page

PAGES: dict[str, Page] = {
    module.PAGE.slug: module.PAGE
    for module in (study, scanpaths, strategies, scores, traits, successor, groups, models)
}


def list_page_tables(page: Page) -> set[str]:
    """List the tables of the page's analysis, and those of others that its panels show."""
    return {*ANALYSES[page.slug].tables, *(panel.export for panel in page.panels if panel.export)}


def list_page_options(page: Page) -> set[str]:
    """List the settings and controls that can change a table or a figure of the page."""
    foreign_tables = list_page_tables(page) - set(ANALYSES[page.slug].tables)
    options = {*COMMON_SETTINGS, *page.controls_by_name}
    for name, analysis in ANALYSES.items():
        if name == page.slug or foreign_tables & analysis.tables.keys():
            options.update(analysis.settings)
    return options
