"""Any registered metric by its class name: `from nearkin.metrics import Numeric`."""

from nearkin.contracts.metric import Metric
from nearkin.errors import unknown
from nearkin.registry import installed


def __getattr__(name: str) -> type[Metric] | list[str]:
    if name == "__all__":
        return __dir__()
    if name.startswith("_"):
        raise AttributeError(name)
    catalog = installed().metrics
    for entry in catalog.entries:
        if entry.cls.__name__ == name:
            return catalog[entry.cls.name].cls
    raise AttributeError(str(unknown("metric", name, __dir__())))


def __dir__() -> list[str]:
    return sorted({entry.cls.__name__ for entry in installed().metrics.entries})
