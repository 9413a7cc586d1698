"""Remake docs/api.md from the docstrings: python docs/api_reference.py"""

import ast
import inspect
import re
import textwrap
from itertools import pairwise
from pathlib import Path
from pkgutil import resolve_name

from numpydoc.docscrape import NumpyDocString

import cubelens
import cubelens.plugins

PAGE = Path(__file__).with_name("api.md")
# The members to show besides those whose docstring has a section Returns. A class that is not exported is one that
# scripts get back from a function. The other results are plain records, which their functions describe in full.
MEMBERS = {
    "cubelens.Model": "title outcome lacks methods",
    "cubelens.Run": "title labels values",
    "cubelens.plugins.ProductMeasure": "features",
    "cubelens.plugins.Transform": "apply for_bands check",
    "cubelens.plugins.Reader": "read recognises",
    "cubelens.engine.model.run.ScanResult": "name labels values layer sizes objects row_ids",
    "cubelens.engine.analyses.teaching.model.TaughtModel": "outcome",
    "cubelens.engine.analyses.maps.model.MapModel": "",
    "cubelens.engine.analyses.association.model.AssociationModel": "",
    "cubelens.engine.selection.objects.Objects": "",
    "cubelens.engine.comparison.comparison.Comparison": "",
}
LISTS = ("Parameters", "Attributes", "Returns", "Yields", "Raises", "Warns")


def inline(lines):
    """Join lines of reStructuredText into Markdown, with the signs that Markdown would act on escaped."""
    parts = re.split(r"`+([^`]+)`+", " ".join(line.strip() for line in lines).strip())
    return "".join(f"`{part}`" if at % 2 else re.sub(r"([*_<\[])", r"\\\1", part) for at, part in enumerate(parts))


def paragraphs(lines):
    """Yield the paragraphs of a section, with its examples as code."""
    for text in filter(str.strip, "\n".join(lines).split("\n\n")):
        yield f"```text\n{text}\n```" if text.startswith(">>>") else inline(text.splitlines())


def entry(item):
    """Return the line for one parameter, attribute, result or error."""
    name, kind = f"`{item.name}`" if item.name else "", inline([item.type])
    return f"- {f'{name} ({kind})' if name and kind else name or kind}: {inline(item.desc)}"


def blocks(docstring):
    """Yield the Markdown blocks of a docstring."""
    doc = NumpyDocString(docstring)
    yield from paragraphs([*doc["Summary"], "", *doc["Extended Summary"]])
    for title in LISTS:
        if doc[title]:
            yield from (f"*{title}*", "\n".join(map(entry, doc[title])))
    yield from paragraphs(doc["Notes"])
    if works := re.split(r"\.\. \[\w+\]", "\n".join(doc["References"]))[1:]:
        yield from ("*References*", "\n".join(f"- {inline(work.splitlines())}" for work in works))
    if doc["Examples"]:
        yield from ("*Example*", *paragraphs(doc["Examples"]))


def call(name, function):
    """Return a block with a function's signature, without the types that its docstring gives."""
    signature, parameters = inspect.signature(function), []
    for one in signature.parameters.values():
        is_plain = one.default is one.empty or isinstance(one.default, str | float | int | tuple | slice | None)
        if one.name != "self":
            parameters.append(one.replace(annotation=one.empty, default=one.default if is_plain else ...))
    text = name + str(inspect.Signature(parameters)).replace("=Ellipsis", "=...")
    return f"```text\n{textwrap.fill(text, 88, subsequent_indent='    ', break_on_hyphens=False)}\n```"


def field_docstrings(cls):
    """Return the strings that stand under the fields of a class, which Python itself does not keep."""
    body = ast.parse(inspect.getsource(cls)).body[0].body
    return {
        field.target.id: inspect.cleandoc(after.value.value)
        for field, after in pairwise(body)
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr)
    }


def members(path, cls):
    """Yield the blocks for the members of a class: first its values, and then its methods."""
    methods = dict(inspect.getmembers(cls, inspect.isfunction))
    full = [
        name
        for name in vars(cls)
        if name in methods and name[0] != "_" and "Returns\n" in (methods[name].__doc__ or "")
    ]
    names, fields = dict.fromkeys([*MEMBERS.get(path, "").split(), *full]), field_docstrings(cls)
    docs = {name: fields.get(name) or inspect.getdoc(getattr(cls, name)) for name in names}
    if lacking := [name for name in docs if not docs[name]]:
        raise SystemExit(f"These members of {path} have no docstring: {', '.join(lacking)}")
    if values := [f"- `{name}`: {inline(docs[name].splitlines())}" for name in docs if name not in methods]:
        yield from ("*Properties*", "\n".join(values))
    for name in filter(methods.__contains__, docs):
        yield from (f"#### {cls.__name__}.{name}", call(name, methods[name]), *blocks(docs[name]))


def section(title, path):
    """Yield the blocks for one function or class."""
    documented = resolve_name(path)
    yield f"### {title}"
    if not inspect.isclass(documented):
        yield call(path, documented)
    yield from blocks(inspect.getdoc(documented))
    if inspect.isclass(documented):
        yield from members(path, documented)


def page():
    """Return the text of the whole page."""
    exported = [f"{module.__name__}.{name}" for module in (cubelens, cubelens.plugins) for name in module.__all__]
    chapters = {"Functions": {}, "Classes": {}, "Results": {}, "For plugins": {}}
    for path in filter(lambda path: callable(resolve_name(path)), exported):
        kind = "Classes" if inspect.isclass(resolve_name(path)) else "Functions"
        chapters["For plugins" if ".plugins." in path else kind][path] = path
    chapters["Results"] = {path.rpartition(".")[2]: path for path in MEMBERS if path not in exported}
    parts = [
        "# Python reference",
        "This page is made from the docstrings by `python docs/api_reference.py`. "
        "For an introduction, read [Commands and scripts](scripting.md) or [Writing a plugin](plugins.md).",
    ]
    for chapter, paths in chapters.items():
        links = (f"[`{title.rpartition('.')[2]}`](#{title.lower().replace('.', '')})" for title in paths)
        parts.append(f"{chapter}: {', '.join(links)}.")
    parts += ["## The package", *blocks(inspect.getdoc(cubelens))]
    for chapter, paths in chapters.items():
        parts += [f"## {chapter}", *(block for title, path in paths.items() for block in section(title, path))]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")
