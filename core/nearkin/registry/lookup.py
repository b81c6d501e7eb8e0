"""From names and specs to metrics and combiners."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from nearkin.contracts.combiner import Combiner
from nearkin.contracts.metric import Metric
from nearkin.errors import NearkinError, brief
from nearkin.registry.catalog import installed


def metric(name: str, /, **options: Any) -> Metric:
    """The registered metric of this name, with these options."""
    return installed().metrics[name].cls(**options)


def combiner(name: str, /, **options: Any) -> Combiner:
    """The registered combiner of this name, with these options."""
    return installed().combiners[name].cls(**options)


def to_metric(spec: Any) -> Metric:
    """A metric from itself, its name, or a mapping of "metric" and options."""
    if isinstance(spec, Metric):
        return spec
    name, options = _name_and_options(spec, "metric", "metric")
    return metric(name, **options)


def to_combiner(spec: Any) -> Combiner:
    """A combiner from itself, its name, or a mapping of "name" and options."""
    if isinstance(spec, Combiner):
        return spec
    name, options = _name_and_options(spec, "combiner", "name")
    return combiner(name, **options)


def _name_and_options(spec: Any, kind: str, key: str) -> tuple[str, dict[str, Any]]:
    if isinstance(spec, str):
        return spec, {}
    if isinstance(spec, Mapping) and isinstance(spec.get(key), str):
        return spec[key], {str(option): value for option, value in spec.items() if option != key}
    if isinstance(spec, type):
        raise NearkinError(f"{spec.__name__} is a class. Call it to make a {kind}: {spec.__name__}().")
    raise NearkinError(f"{brief(spec)} is not a {kind}. Give its name, or a mapping with {key!r} and its options.")


AnyMetric = Annotated[Metric, PlainValidator(to_metric), PlainSerializer(lambda metric: metric.to_dict())]
"""The type of an option that is itself a metric, given as an object, a name or a spec."""
