"""Write docs/api.md from the docstrings: `python -m tools.build_api_reference`."""

import inspect
from functools import cached_property
from pathlib import Path

import gazedash
import gazedash.estimators

OUTPUT = Path(__file__).parents[1] / "docs" / "api.md"
HEADER = "# API reference\n\nMade from the docstrings by `python -m tools.build_api_reference`.\n"


def build_reference():
    parts = [HEADER]
    for module in (gazedash, gazedash.estimators):
        for name in module.__all__:
            member = getattr(module, name)
            parts.append(_format_entry("##", f"{module.__name__}.{name}", member))
            if module is gazedash and inspect.isclass(member):
                parts += _iter_attributes(member)
    return "\n".join(parts)


def _iter_attributes(owner):
    for name, value in vars(owner).items():
        is_documented = isinstance(value, property | cached_property) or inspect.isroutine(value)
        if is_documented and not name.startswith("_") and value.__doc__:
            yield _format_entry("###", f"{owner.__name__}.{name}", getattr(owner, name))


def _format_entry(heading, name, member):
    if inspect.isfunction(member):
        parameters = inspect.signature(member).parameters.values()
        bare = [one.replace(annotation=one.empty) for one in parameters if one.name != "self"]
        name += str(inspect.Signature(bare))
    text = inspect.cleandoc(member.__doc__)
    return f"{heading} `{name}`\n\n" + (f"```text\n{text}\n```\n" if "\n" in text else f"{text}\n")


if __name__ == "__main__":
    OUTPUT.write_text(build_reference(), "utf-8")
