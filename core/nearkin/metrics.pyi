# For editors and type checkers only. At run time, metrics.py asks the registry.
from typing import Any

from nearkin_plugins.plain import *  # noqa: F403

def __getattr__(name: str) -> Any: ...
