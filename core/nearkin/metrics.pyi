# For editors and type checkers only. At run time, metrics.py asks the registry.
# ruff: noqa: F403
from typing import Any

from nearkin_plugins.distributions import *
from nearkin_plugins.documents import *
from nearkin_plugins.graphs import *
from nearkin_plugins.manifolds import *
from nearkin_plugins.nodes import *
from nearkin_plugins.plain import *
from nearkin_plugins.series import *
from nearkin_plugins.sets import *
from nearkin_plugins.strings import *
from nearkin_plugins.vectors import *

def __getattr__(name: str) -> Any: ...
