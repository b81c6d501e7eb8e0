"""A stack's definition, before it meets a table."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Real
from os import PathLike
from typing import Any, Self, TypeAlias

from nearkin.contracts.metric import Metric
from nearkin.data.table import Table
from nearkin.errors import NearkinError, brief, require_known, unknown
from nearkin.registry import installed, to_combiner
from nearkin.stack import files
from nearkin.stack.field import Field
from nearkin.stack.gaps import OnGap, checked_rule, rule_to_dict
from nearkin.stack.inference import infer_fields

FORMAT_VERSION = 2
MAX_FIELDS = 10_000
MAX_DEPTH = 16
MAX_WEIGHT_RATIO = 1e100
_FIELD_KEYS = ("column", "columns", "on_gap")

Path: TypeAlias = tuple[str, ...]
"""The names that lead from a stack down to one of its fields."""


class StackSpec:
    """Named fields, their weights, and the combiner that makes one score of them.

    A field is a metric (an object, a name or a spec), a `Field`, or another stack. `on_gap` is the rule for
    every field inside that has none of its own.
    """

    def __init__(
        self,
        fields: Mapping[str, Any],
        weights: Mapping[str, float] | None = None,
        combine: Any = "mean",
        *,
        on_gap: OnGap | None = None,
    ) -> None:
        if not isinstance(fields, Mapping) or not fields:
            raise NearkinError("A stack needs fields: a mapping from each field's name to its metric.")
        _check_limits(fields)
        self.combiner = to_combiner(combine)
        self.on_gap = checked_rule(on_gap)
        self.fields: dict[str, Field | StackSpec] = {}
        self.weights: dict[str, float] = {}
        self.reasons: Mapping[str, str] = {}
        """For an inferred stack, why each column got its metric or was left out."""
        for name, field in fields.items():
            with _within(name):
                self.fields[name], self.weights[name] = self._read_field(name, field)
        self._set_weights({} if weights is None else weights)

    @classmethod
    def infer(cls, table: Any, exclude: Iterable[str] | str | None = None, *, id: str | None = None) -> Self:
        """A guess from a table's columns, apart from `id` and `exclude`, to print and edit. `reasons` explains it."""
        names = [] if exclude is None else [exclude] if isinstance(exclude, str) else list(map(str, exclude))
        rows = Table.of(table)
        ids = [] if id is None or id == rows.labels_name else [str(id)]
        fields, weights, reasons = infer_fields(rows, names + ids)
        stack = cls(fields, weights)
        stack.reasons = reasons
        return stack

    @classmethod
    def from_dict(cls, spec: Mapping[str, Any]) -> Self:
        if not isinstance(spec, Mapping) or "fields" not in spec:
            raise NearkinError(f'A stack is a mapping with "fields" and an optional "combine", not {brief(spec)}.')
        if (version := spec.get("version", FORMAT_VERSION)) not in (1, FORMAT_VERSION):
            raise NearkinError(f"This stack has format version {brief(version)}. Upgrade nearkin to read it.")
        require_known("stack key", spec, ["fields", "combine", "on_gap", "version"])
        on_gap = spec.get("on_gap", "skip" if version == 1 else None)  # Format 1 had no other rule.
        return cls(spec["fields"], combine=spec.get("combine", "mean"), on_gap=on_gap)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """The stack in a JSON file, if its name ends in .json, or else in a TOML file."""
        spec = files.read_spec(path)
        try:
            return cls.from_dict(spec)
        except NearkinError as error:
            raise NearkinError(f"{path}: {error}") from error.__cause__

    def save(self, path: str | PathLike[str]) -> None:
        """Write the stack as JSON, if the name ends in .json, or else as TOML."""
        files.write_spec(path, self._to_file(), self.reasons)

    def to_dict(self) -> dict[str, Any]:
        fields = {}
        for name, field in self.fields.items():
            spec = _field_to_dict(name, field) if isinstance(field, Field) else field.to_dict()
            fields[name] = spec if self.weights[name] == 1 else {**spec, "weight": self.weights[name]}
        return {"combine": self.combiner.to_spec(), **rule_to_dict(self.on_gap), "fields": fields}

    def to_toml(self) -> str:
        return files.to_toml(self._to_file(), self.reasons)

    def to_json(self) -> str:
        return files.to_json(self._to_file())

    def with_weights(self, weights: Mapping[str, float]) -> Self:
        """A copy with these weights in place of its own. A nested field is "age" or "profile.age"."""
        return type(self)(self.fields, self.weights | dict(_named(weights)), self.combiner, on_gap=self.on_gap)

    def with_metrics(self, change: Callable[[Metric], Metric]) -> Self:
        """The stack with `change` applied to the metric of every field. It is a copy if any has changed."""
        fields = dict(self.fields)
        for name, field in self.fields.items():
            with _within(name):
                if not isinstance(field, Field):
                    fields[name] = field.with_metrics(change)
                elif (metric := change(field.metric)) is not field.metric:
                    fields[name] = Field(metric, columns=field.columns, on_gap=field.on_gap)
        same = all(fields[name] is field for name, field in self.fields.items())
        return self if same else type(self)(fields, self.weights, self.combiner, on_gap=self.on_gap)

    def walk(self) -> Iterator[tuple[Path, "Field | StackSpec"]]:
        """Every field and nested stack, each stack before its own fields."""
        for name, field in self.fields.items():
            yield (name,), field
            if not isinstance(field, Field):
                yield from (((name, *path), inner) for path, inner in field.walk())

    def leaves(self) -> dict[Path, Field]:
        return {path: field for path, field in self.walk() if isinstance(field, Field)}

    def leaf_weights(self) -> list[float]:
        """The weight of each of `leaves`, within its own stack."""
        return [
            weight
            for name, field in self.fields.items()
            for weight in ([self.weights[name]] if isinstance(field, Field) else field.leaf_weights())
        ]

    def path_of(self, name: str) -> Path:
        """The field that a dotted name means. A nested field's own name will do, if no other has it."""
        if name in self.fields:
            return (name,)
        paths = [path for path, _ in self.walk()]
        found = [path for path in paths if ".".join(path) == name] or [path for path in paths if path[-1] == name]
        if not found:
            raise unknown("weight", name, map(".".join, paths))
        if len(found) > 1:
            raise NearkinError(f"{name!r} could be {' or '.join(repr('.'.join(p)) for p in found)}. Name it in full.")
        return found[0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, StackSpec) and self.to_dict() == other.to_dict()

    def __str__(self) -> str:
        return self.to_toml()

    def __repr__(self) -> str:
        fields = {name: getattr(field, "metric", field) for name, field in self.fields.items()}
        rule = "" if self.on_gap is None else f", on_gap={self.on_gap!r}"
        return f"{type(self).__name__}({fields}, weights={self.weights}, combine={self.combiner.name!r}{rule})"

    def _to_file(self) -> dict[str, Any]:
        return {"version": FORMAT_VERSION, **self.to_dict()}

    def _read_field(self, name: str, field: Any) -> tuple[Field | Self, float]:
        if not isinstance(name, str):
            raise NearkinError("A field's name must be text.")
        if type(field) is Field and field.columns:
            return field, 1.0
        if isinstance(field, StackSpec):
            return type(self)(field.fields, field.weights, field.combiner, on_gap=field.on_gap), 1.0
        weight = 1.0
        if isinstance(field, Mapping):
            spec = dict(field)
            weight = _checked_weight(spec.pop("weight", 1.0))
            if "fields" in spec:
                return self.from_dict(spec), weight
            settings = {key: spec.pop(key, None) for key in _FIELD_KEYS}
            if isinstance(spec.get("metric"), str):
                options = installed().metrics[spec["metric"]].cls.model_fields
                require_known(f"{spec['metric']} option", spec, [*options, "metric", "weight", *_FIELD_KEYS])
            field = Field(spec, **settings)
        elif not isinstance(field, Field):
            field = Field(field, column=name)
        return (field if field.columns else Field(field.metric, column=name, on_gap=field.on_gap)), weight

    def _set_weights(self, weights: Mapping[str, Any]) -> None:
        for name, weight in _named(weights):
            *parents, own = self.path_of(name)
            owner: Any = self
            for parent in parents:
                owner = owner.fields[parent]
            with _within(name):
                owner.weights[own] = _checked_weight(weight)
        for path, stack in [((), self), *self.walk()]:
            if not isinstance(stack, Field) and not any(stack.weights.values()):
                inside = f" in {'.'.join(path)!r}" if path else ""
                raise NearkinError(f"Every weight{inside} is 0. Give at least one field a positive weight.")
        ratio, name = max(self._times_lighter())
        if ratio > MAX_WEIGHT_RATIO:
            raise NearkinError(
                f"The weight of {brief(name)} is over 1e100 times smaller than another's, which is more than the "
                "arithmetic can hold. Raise it, or set it to 0."
            )

    def _times_lighter(self) -> Iterator[tuple[float, str]]:
        """For each field that counts, the heaviest weight over its own, through all the stacks around it."""
        heaviest = max(self.weights.values())
        for name, field in self.fields.items():
            if weight := self.weights[name]:
                inner = [(1.0, name)] if isinstance(field, Field) else field._times_lighter()
                yield from ((heaviest / weight * ratio, leaf) for ratio, leaf in inner)


@contextmanager
def _within(name: object) -> Iterator[None]:
    try:
        yield
    except NearkinError as error:
        raise NearkinError(f"Field {brief(name)}: {error}") from error.__cause__


def _named(weights: Any) -> Iterable[tuple[str, Any]]:
    if not isinstance(weights, Mapping):
        raise NearkinError(f"Weights are a mapping from field names to numbers, not {brief(weights)}.")
    return weights.items()


def _checked_weight(weight: Any) -> float:
    if isinstance(weight, bool) or not isinstance(weight, (float, Real)) or not 0 <= float(weight) < math.inf:
        raise NearkinError(f"A weight is a finite number that is not negative, not {brief(weight)}.")
    return float(weight)


def _check_limits(fields: Mapping[str, Any]) -> None:
    """Refuse a huge or deep stack before building any of it."""
    level, count = list(fields.values()), 0
    for _ in range(MAX_DEPTH):
        count += len(level)
        if count > MAX_FIELDS:
            raise NearkinError(f"A stack may have {MAX_FIELDS:,} fields. Compare many columns as one vector field.")
        nested = (f.get("fields") if isinstance(f, Mapping) else getattr(f, "fields", None) for f in level)
        level = [field for inner in nested if isinstance(inner, Mapping) for field in inner.values()]
    if level:
        raise NearkinError(f"Stacks may be nested {MAX_DEPTH} deep. Flatten this one.")


def _field_to_dict(name: str, field: Field) -> dict[str, Any]:
    spec = field.metric.to_dict() | rule_to_dict(field.on_gap)
    if len(field.columns) > 1:
        return {**spec, "columns": list(field.columns)}
    return spec if field.columns == (name,) else {**spec, "column": field.columns[0]}
