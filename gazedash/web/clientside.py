"""Registration of the clientside callbacks in assets/."""

from typing import Any

from dash import ClientsideFunction, Dash


def add_clientside_callback(
    app: Dash, name: str, *dependencies: Any, prevent_initial_call: bool = True
) -> None:
    """Register `dash_clientside.gazedash[name]`."""
    app.clientside_callback(
        ClientsideFunction("gazedash", name),
        *dependencies,
        prevent_initial_call=prevent_initial_call,
    )
