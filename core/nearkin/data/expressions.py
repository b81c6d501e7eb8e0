"""Reads what an `nk.col` expression asks, by running it on a narwhals backend that only takes notes."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple, NoReturn, Self

import narwhals as nw
from narwhals.compliant import CompliantExpr

_ROW_BY_ROW = frozenset(
    "abs alias all_horizontal any_horizontal bin_intervals cast ceil clip clip_lower clip_upper coalesce col "  # noqa: SIM905
    "concat_str cos exp fill_nan fill_null floor is_between is_finite is_in is_nan is_null list lit log "
    "max_horizontal mean_horizontal min_horizontal replace_strict round sin sqrt struct sum_horizontal "
    "when_then".split()
)
_ROW_BY_ROW_PREFIXES = ("__", "_is_close", "dt.", "list.", "name.", "str.", "struct.")


class Call(NamedTuple):
    """One step of an expression. Its first argument is the step before, except in `col` and `lit`."""

    name: str
    arguments: tuple[Any, ...]
    options: dict[str, Any]

    def steps(self) -> Iterator["Call"]:
        yield self
        for argument in self.arguments:
            if isinstance(argument, Call):
                yield from argument.steps()

    @property
    def is_row_by_row(self) -> bool:
        """Whether it gives the same answers on parts of a table as on the whole. A mean or a rank does not."""
        return all(
            (step.name in _ROW_BY_ROW or step.name.startswith(_ROW_BY_ROW_PREFIXES))
            and not step.options.get("strategy")
            and step.options.get("format", "") is not None  # With none, it is inferred from the first rows.
            for step in self.steps()
        )

    @property
    def names_its_columns(self) -> bool:
        """Whether it reads no other columns than those that it names, as a selector or `over` would."""
        roots = (step for step in self.steps() if not any(isinstance(inner, Call) for inner in step.arguments))
        return all(root.name in ("col", "lit") for root in roots) and all(s.name != "over" for s in self.steps())

    @property
    def columns(self) -> list[str]:
        """The columns that it names."""
        return list(dict.fromkeys(name for step in self.steps() if step.name == "col" for name in step.arguments))


def read_expression(expression: nw.Expr) -> Call:
    try:
        _notebook().select(expression)
    except _Noted as noted:
        return noted.call
    except Exception:  # Whatever needs a real table is left to polars, which also knows how to explain a fault.
        pass
    return Call("unknown", (), {})


class _Noted(Exception):
    def __init__(self, call: Call) -> None:
        self.call = call


class _Step(CompliantExpr[Any, Any]):
    """An expression, a method of one, or an accessor such as `str`."""

    def __init__(self, call: Call | None, method: str = "") -> None:
        self._call, self._method = call, method

    def __getattribute__(self, name: str) -> Any:
        if name[0] == "_" and name not in _OPERATORS:
            return object.__getattribute__(self, name)
        return _Step(self._call, f"{self._method}.{name}" if self._method else name)  # type: ignore[abstract]

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if self._method == "broadcast":
            return _Step(self._call)  # type: ignore[abstract]
        before = () if self._call is None else (self._call,)
        plain = (argument._call if type(argument) is _Step else argument for argument in arguments)
        return _Step(Call(self._method, (*before, *plain), options))  # type: ignore[abstract]


_OPERATORS = frozenset(
    f"__{side}{name}__"
    for name in "add and eq floordiv ge gt invert le lt mod mul ne neg or pow sub truediv xor".split()  # noqa: SIM905
    for side in ("", "r")
)


class _Notebook:
    """A frame with no columns, as the protocol for extending narwhals has it."""

    def __narwhals_dataframe__(self) -> Self:
        return self

    def __narwhals_namespace__(self) -> Any:
        return _Step(None)  # type: ignore[abstract]

    def _with_version(self, version: Any) -> Self:
        return self

    def select(self, step: Any) -> NoReturn:
        raise _Noted(step._call)


@cache
def _notebook() -> Any:
    return nw.from_native(_Notebook())
