"""Write docs/api.md from the docstrings of the public names: python scripts/api_docs.py

Signatures are taken from the source, so they read the same on every version of Python.
"""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import router
from router import sheets

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
WIDTH = 100
INTRODUCTION = """# API reference

Every name that `router` and `router.sheets` offer. `python scripts/api_docs.py` writes this page from the
docstrings, so change those instead. A class also has all that is listed for the class that it extends.
"""


def page() -> str:
    classes = {name: value for name in router.__all__ if inspect.isclass(value := getattr(router, name))}
    errors = [name for name, value in classes.items() if issubclass(value, Exception)]
    results = [name for name, value in classes.items() if issubclass(value, router.Result)]
    groups = {
        "The router": ["Router"],
        "Results": ["Result", *(name for name in results if name != "Result")],
        "Other classes": [name for name in classes if name not in ("Router", *results, *errors)],
        "Errors": errors,
    }
    parts = [INTRODUCTION]
    for title, names in groups.items():
        parts.append(f"## {title}\n")
        for name in names:
            parts.extend(_class(name, classes[name]))
    parts += ["## Spreadsheet jobs\n", _prose(sheets)]
    for name in sheets.__all__:
        value = getattr(sheets, name)
        if inspect.isclass(value):
            parts.extend(_class(f"sheets.{name}", value))
        else:
            parts += [f"### sheets.{name}\n", _signature(value), _prose(value)]
    constants = ", ".join(f"`{name}`" for name in router.__all__ if name not in classes)
    parts += ["## Constants and types\n", f"The constants are {constants}. Signatures use these types:\n"]
    parts.append(_block("\n".join(_aliases())))
    return "\n".join(filter(None, parts))


def _class(name: str, cls: type) -> Iterator[str]:
    yield f"### {name}\n"
    public = [getattr(router, each) for each in router.__all__]
    parent = next((base for base in cls.__mro__[1:] if any(base is each for each in public)), None)
    if parent:
        yield f"Extends [{parent.__name__}](#{parent.__name__.lower()}).\n"
    yield _prose(cls)
    fields = [f"`{field}`" for field in inspect.get_annotations(cls) if not field.startswith("_")]
    if fields and "Attributes:" not in (cls.__doc__ or ""):
        yield f"Fields: {', '.join(fields)}.\n"
    # Members of a private base are listed here, since that base has no section of its own.
    own = [base for base in cls.__mro__ if base.__module__.startswith("router.")]
    own = [base for base in own if parent is None or base not in parent.__mro__]
    members = {key: value for base in reversed(own) for key, value in vars(base).items()}
    members = {key: value for key, value in members.items() if not key.startswith("_")}
    properties = {
        key: value for key, value in members.items() if isinstance(value, property | cached_property)
    }
    meanings = {key: " ".join((value.__doc__ or "").split()) for key, value in properties.items()}
    yield "".join(f"- `{key}`: {meaning}".removesuffix(": ") + "\n" for key, meaning in meanings.items())
    for key, value in members.items():
        function = getattr(value, "__func__", value)
        if inspect.isfunction(function):
            yield from (f"#### {name}.{key}\n", _signature(function), _prose(function))


def _signature(function: Any) -> str:
    node = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    assert isinstance(node, ast.FunctionDef)
    node.args.args = [each for each in node.args.args if each.arg not in ("self", "cls")]
    returns = ast.unparse(node.returns).strip("'").removeprefix("router.") if node.returns else "None"
    # Lines may break only between parameters, so the spaces inside one are protected meanwhile.
    parameters = re.split(r", (?=\*|\w+[:=])", ast.unparse(node.args))
    text = f"{node.name}({', '.join(each.replace(' ', '~') for each in parameters)})~->~{returns}"
    wrapped = textwrap.fill(text, WIDTH, subsequent_indent="    ", break_on_hyphens=False)
    return _block(wrapped.replace("~", " "))


def _prose(value: Any) -> str:
    """Return a docstring as Markdown. A section such as "Args:" becomes a list."""
    paragraphs = []
    for paragraph in inspect.cleandoc(value.__doc__ or "").split("\n\n"):
        title, _, rest = paragraph.partition("\n")
        body = textwrap.dedent(rest)
        if title == "Example:":
            paragraphs.append(_block(body))
        elif title == "Returns:":
            paragraphs.append(f"**Returns:** {body}\n")
        elif title in ("Args:", "Attributes:", "Raises:"):
            items = [" ".join(item.split()).partition(": ") for item in re.split(r"\n(?=\S)", body)]
            paragraphs.append(f"**{title}**\n")
            paragraphs.append("".join(f"- `{names}`: {meaning}\n" for names, _, meaning in items))
        elif paragraph:
            paragraphs.append(f"{paragraph}\n")
    return "\n".join(paragraphs)


def _aliases() -> Iterator[str]:
    """Yield the definition of each type alias that the signatures of `Router` and `Result` may name."""
    modules = [inspect.getmodule(each) for each in (router.Router, router.Result)]
    in_scope = {name for module in modules for name in vars(module)}
    found = {}
    for path in sorted(Path(router.__file__).parent.rglob("*.py")):
        text = path.read_text(encoding="utf-8")
        for node in ast.parse(text).body if "TypeAlias" in text else ():
            if isinstance(node, ast.AnnAssign) and node.value and ast.unparse(node.annotation) == "TypeAlias":
                found[ast.unparse(node.target)] = ast.unparse(node.value)
    for name in sorted(in_scope & found.keys()):
        yield textwrap.fill(
            f"{name} = {found[name]}", WIDTH, subsequent_indent="    ", break_on_hyphens=False
        )


def _block(code: str) -> str:
    return f"```text\n{code}\n```\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
