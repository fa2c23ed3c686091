"""Pages that edit studies. They have their own Dash layouts, and a read-only server omits them.

To leave a tool, write a URL such as "/scores?study=ID" to `Output(GO, "data",
allow_duplicate=True)`, call `gazedash.navigate(url)` in a script, or use a link with the class
"go". A script can prevent the navigation by cancelling the document's "gazedash:leave" event.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from dash import Dash
from dash.development.base_component import Component

from gazedash.web.registry import StudyRegistry

GO = "go"


@dataclass(frozen=True)
class Tool:
    slug: str
    title: str
    # Takes the open study's id ("" if there is none) and the parsed query. Returns the layout
    # below the header, or raises UserError.
    layout: Callable[[StudyRegistry, str, Mapping[str, Any]], Component]
    # Adds callbacks and Flask routes, once per app.
    register: Callable[[Dash, StudyRegistry], None]
    needs_study: bool = True
