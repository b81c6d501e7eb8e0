"""Signs of what a plain column holds, for `Stack.infer`."""

import re
from collections.abc import Hashable

from nearkin.kit import Column

_CODE_NAME = re.compile(r"(?i:(^|[\W_])(id|code|key|sku|zip|zipcode|postcode|phone))$|[a-z](I[dD]|Code)$")


def names_a_code(name: str) -> bool:
    return bool(_CODE_NAME.search(name))


def is_scalar(column: Column) -> bool:
    """Whether every cell is a single value, and none a container or a graph."""
    if column.values.dtype != object:
        return column.values.ndim == 1
    kinds = set(map(type, column.values))
    return all(issubclass(k, str) or (issubclass(k, Hashable) and not hasattr(k, "__len__")) for k in kinds)
