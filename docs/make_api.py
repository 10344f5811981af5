"""Write api.md from the docstrings: `python docs/make_api.py`."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bayespac

PAGE = Path(__file__).with_name("api.md")
_FIRST = ("BayesPACClassifier", "load")
_INTRODUCTION = """# API reference

Made from the docstrings. `bayespac.bounds` and `bayespac.theory` have their own pages:
[the inequalities](bounds.md) and [PAC learning](theory.md).
"""


def page() -> str:
    public = [
        getattr(bayespac, name) for name in sorted(bayespac.__all__, key=_FIRST.count, reverse=True)
    ]
    return "\n".join([_INTRODUCTION, *(part for item in public for part in _section(item))])


def _section(item: Any) -> Iterator[str]:
    yield f"## {item.__name__}\n"
    if item in (bayespac.BayesPACClassifier, bayespac.load):
        yield f"`{item.__name__}{_signature(item)}`\n"
    yield _markdown(item)
    owners = [c for c in getattr(item, "__mro__", ()) if c.__module__.startswith("bayespac")]
    for name, member in (pair for owner in owners for pair in vars(owner).items()):
        function = member.fget if isinstance(member, property) else member
        is_ours = inspect.isfunction(function) and function.__module__.startswith("bayespac")
        if is_ours and function.__doc__ and not name.startswith("_"):
            yield f"### `{name}{_signature(member) if function is member else ''}`\n"
            yield _markdown(function)


def _signature(function: Any) -> inspect.Signature:
    parameters = inspect.signature(function).parameters.values()
    return inspect.Signature(
        [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    )


def _markdown(item: Any) -> str:
    """Turn the sections of a NumPy-style docstring into lists."""
    text, *sections = re.split(r"\n(\w+)\n-{3,}\n", inspect.cleandoc(item.__doc__))
    parts = [text.strip()]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        parts += ["", f"**{title}**", ""]
        for entry in re.split(r"\n(?=\S)", body.strip()):
            head, _, description = entry.partition("\n")
            names, _, kind = head.partition(" : ")
            line = f"- `{names}`" + f" ({kind})" * bool(kind)
            parts.append(f"{line}: {' '.join(description.split())}" if description else line)
    return "\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
