"""Reads a spec from a YAML or JSON file, and applies options such as `--set` and `--target` to it.

PyYAML follows YAML 1.1, which reads `1e-3` as text, `010` as 8, and a column called `no` as false. So the
loader here has its own rules for plain values, which are close to those of JSON.
"""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Annotated, Any

import typer
import yaml

from bolddriver_answers.base import Json
from bolddriver_answers.paths import PathError, put

from ..client import BolddriverError

Target = Annotated[
    list[str] | None,
    typer.Option("--target", metavar="COLUMN", help="What to predict. Repeat it for several numbers."),
]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="FIELD=VALUE", help="Set one field, such as optimizer.type=lbfgs."),
]
Increasing = Annotated[
    list[str] | None,
    typer.Option("--increasing", metavar="COLUMN", help="The prediction never falls as this input grows."),
]
Decreasing = Annotated[
    list[str] | None,
    typer.Option("--decreasing", metavar="COLUMN", help="The prediction never rises as this input grows."),
]

SCALARS = {
    "null": r"~|null|",
    "bool": r"true|false|True|False",
    "int": r"[-+]?(0|[1-9][0-9_]*)",
    "float": r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}
"""The pattern of each kind of plain value. Anything else is text."""
RESOLVERS: dict[str | None, list[tuple[str, re.Pattern[str]]]] = {
    None: [(f"tag:yaml.org,2002:{tag}", re.compile(rf"(?:{form})\Z")) for tag, form in SCALARS.items()]
}


class Dumper(yaml.SafeDumper):
    """Writes YAML in which text is quoted if either set of rules would take it for something else."""

    yaml_implicit_resolvers = yaml.SafeDumper.yaml_implicit_resolvers | RESOLVERS


class Loader(yaml.SafeLoader):
    """Reads YAML by the rules in `SCALARS`, and refuses a field that is set twice."""

    yaml_implicit_resolvers = RESOLVERS

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} is set twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def load(file: Path | None, changes: list[str] | None) -> Json:
    """Gives the spec in the file, if there is one, with each FIELD=VALUE of `changes` applied."""
    spec: Any = {}
    if file:
        text = file.read_bytes()
        # JSON is YAML, except that it may be indented with tabs.
        spec = _parse(text.replace(b"\t", b" ") if text.lstrip().startswith(b"{") else text, str(file))
        if not isinstance(spec, dict):
            raise BolddriverError(f"{file} should hold fields and their values, such as `epochs: 100`.")
    for change in changes or []:
        field, equals, value = change.partition("=")
        if not (field and equals):
            raise BolddriverError(f"--set takes FIELD=VALUE, such as epochs=100; not {change!r}.")
        try:
            put(spec, field, _parse(value, f"--set {field}"), defaults={})
        except PathError as error:
            raise BolddriverError(f"--set: {error}") from None
    return spec


def with_target(spec: Any, target: list[str] | None) -> Json:
    """Gives the spec with the target from `--target`. Without that option it must have its own."""
    if not isinstance(spec, dict):
        raise BolddriverError("A spec should hold fields and their values, such as `epochs: 100`.")
    if target:
        # A spec from `jobs spec` may list the new target among its inputs or its ignored columns.
        others = {
            field: [name for name in spec[field] if name not in target]
            for field in ("inputs", "ignore")
            if isinstance(spec.get(field), list)
        }
        return spec | others | {"target": target if len(target) > 1 else target[0]}
    if "target" not in spec:
        raise BolddriverError("Name the column to predict, with --target COLUMN.")
    return spec


def with_monotone(spec: Json, increasing: list[str] | None, decreasing: list[str] | None) -> Json:
    """Gives the spec with the columns of `--increasing` and `--decreasing` added to its `monotone`."""
    rising, falling = (
        dict.fromkeys(increasing or (), "increasing"),
        dict.fromkeys(decreasing or (), "decreasing"),
    )
    if both := rising.keys() & falling.keys():
        raise BolddriverError(f"{min(both)!r} cannot be both --increasing and --decreasing.")
    if not (rising or falling):
        return spec
    if not isinstance(own := spec.get("monotone") or {}, dict):
        raise BolddriverError(
            "`monotone` should hold columns and their directions, such as `age: increasing`."
        )
    return spec | {"monotone": own | rising | falling}


def with_grid(sweep: Json, grid: list[str] | None) -> Json:
    """Gives the sweep with a grid search over each FIELD=A,B of `grid`. Without those it must have its own
    search.
    """
    if not grid:
        if "search" not in sweep:
            raise BolddriverError("Say what to try, with --grid FIELD=A,B or a --spec that has `search`.")
        return sweep
    if "search" in sweep:
        raise BolddriverError("The spec has a `search` already, so leave out --grid.")
    axes = (axis.partition("=") for axis in grid)
    space = {field: _parse(f"[{values}]", f"--grid {field}") for field, _, values in axes}
    return sweep | {"search": {"type": "grid", "space": space}}


def as_yaml(spec: Json) -> str:
    return yaml.dump(spec, Dumper=Dumper, sort_keys=False, default_flow_style=None)


def _parse(text: bytes | str, source: str) -> Any:
    """Parses YAML. `source` says in an error where the text came from."""
    try:
        return yaml.load(text, Loader)
    except yaml.MarkedYAMLError as error:
        where = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise BolddriverError(f"Correct the YAML or JSON{where} of {source}: {error.problem}.") from None
    except (yaml.YAMLError, RecursionError, ValueError):
        raise BolddriverError(f"{source} is not YAML or JSON text; check the path.") from None
