"""Writes reference/metrics.md from the built-in metrics' docstrings. `make docs` runs it."""

import inspect
import re
from importlib import import_module
from itertools import groupby
from pathlib import Path

from nearkin.registry import installed

PAGE = Path(__file__).parent / "reference" / "metrics.md"
KINDS = ["plain", "sets", "vectors", "manifolds", "strings", "documents", "series", "distributions", "nodes", "graphs"]
INTRODUCTION = """# Metrics

This page is built from the metrics' docstrings, which `nearkin metrics NAME` also prints. The options `scale` and
`curve` are described under [stacks](stacks.md#from-distances-to-similarities), and those that clean cells, such as
`missing`, `on_error` and `ignore`, under [choose metrics](../how-to/choose-metrics.md#clean-cells).

```python
from nearkin.metrics import *
```
"""


def option(name, info):
    if info.is_required():
        return f"`{name}`"
    default = info.get_default(call_default_factory=True)
    return f"`{name}={getattr(default, 'name', default)!r}`"


def section(cls):
    text = re.sub(r"^>>> .*?(?=\n\n|\Z)", r"```pycon\n\g<0>\n```", inspect.getdoc(cls), flags=re.MULTILINE | re.DOTALL)
    options = ", ".join(option(*item) for item in cls.model_fields.items()) or "none"
    return f"### `{cls.name}`\n\nClass `{cls.__name__}`. Options: {options}.\n\n{text}\n"


def reference():
    built_in = [entry for entry in installed().metrics.entries if entry.package == "nearkin"]
    built_in.sort(key=lambda entry: KINDS.index(entry.plugin.rpartition(".")[2]))
    parts = [INTRODUCTION]
    for plugin, entries in groupby(built_in, lambda entry: entry.plugin):
        parts.append(f"## {re.split('[.:]', import_module(plugin).__doc__)[0]}\n")
        parts += [section(entry.cls) for entry in entries]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
