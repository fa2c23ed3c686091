"""The command and the Python that give a panel's table and figure again."""

import shlex

from gazedash.settings import FIELD_TYPES, Settings, format_flag
from gazedash.views import list_page_options
from gazedash.views.parts import Content, Page, Panel
from gazedash.views.view import View

FUNCTIONS = {
    "study": "describe_study",
    "scanpaths": "explore_scanpaths",
    "strategies": "find_strategies",
    "scores": "predict_scores",
    "traits": "predict_traits",
    "successor": "fit_successor",
    "groups": "compare_groups",
    "models": "compare_models",
}


def build_reproduction_snippets(
    page: Page,
    panel: Panel,
    view: View,
    content: Content,
    study_path: str,
    defaults: Settings | None = None,
    exclude: tuple[str, ...] | None = None,
) -> dict[str, str]:
    """Build the snippets. `view` must have just rendered `content`, so that its reads are known.

    For a pseudonymized view, pass the real study's `defaults`, and the ids to show as `exclude`.
    """
    settings = view.resolve_for_table(page).all_settings
    if exclude is not None:
        settings = settings.with_changes({"exclude": exclude})
    defaults, valid_names = defaults or view.full_study.config.settings, list_page_options(page)
    changes = {
        name: "" if value is None else value  # "" clears a setting of study.toml
        for name in FIELD_TYPES
        if name in valid_names and (value := getattr(settings, name)) != getattr(defaults, name)
    }
    accessed = view.get_accessed_values(page).items()
    options = changes | {
        name: value for name, value in accessed if name not in FIELD_TYPES and value
    }
    arguments = "".join(f", {name}={value!r}" for name, value in options.items())
    python = [
        "import gazedash",
        "",
        f"study = gazedash.load_study({study_path!r})",
        f"result = gazedash.{FUNCTIONS[page.slug]}(study{arguments})",
    ]
    if content.figure is not None:
        python.append(f"figure = result.figure({panel.name!r})")
    if panel.export is None:
        return {"python": "\n".join(python)}
    python.append(f"table = result.table({panel.export!r})")
    flags = [
        f"{format_flag(name)}={str(entry).lower() if isinstance(entry, bool) else entry}"
        for name, value in changes.items()
        for entry in ((value or [""]) if isinstance(value, tuple) else [value])
    ]
    command = ["gazedash", "export", study_path, "--out", "tables", "--only", panel.export, *flags]
    return {"python": "\n".join(python), "command": shlex.join(command)}
