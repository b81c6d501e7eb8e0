"""For every built-in metric, some options and cells that suit it: `SAMPLES[name] = (options, cells)`."""

import importlib
import pkgutil

SAMPLES = {
    name: sample
    for module in pkgutil.iter_modules(__path__)
    for name, sample in importlib.import_module(f"{__name__}.{module.name}").SAMPLES.items()
}
