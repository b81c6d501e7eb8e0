"""The general transport problem, solved exactly: small ones by a kernel, and large ones by POT's network simplex."""

from collections.abc import Callable, Iterator

import numpy as np

import nearkin as nk
from nearkin.kit import CellError, Floats, Ints, Ragged, checkpoint, each, interruptibly, repositioned, require

MOST_ROUTES = 4_000_000
"""The largest problem that is taken on: the points of one side times those of the other."""

_MOST_PIVOTS = 10_000_000
_MICROSECONDS_A_ROUTE = 0.3
_OPTIMAL = 1
_ROUTES_AT_ONCE = 1 << 20


def effort_of(points: float) -> float:
    """Microseconds for two distributions of so many points."""
    return 0.2 + 0.06 * points**2


def least_works(
    supply: Floats,
    demands: Ragged,
    routes: Callable[[slice], tuple[Floats, Ints]],
    limits: Floats,
    *,
    partial: bool = False,
) -> Floats:
    """The least cost per unit of moving `supply` onto each of `demands`. Beyond its limit it may be infinite.

    Weights are positive, and both sides are scaled to total 1. With `partial` they are not, and just the lighter
    total moves. For a slice of the demands, `routes` gives costs, and the column there of each of their points.
    A route may cost infinity, and so does the answer if no plan avoids them all.
    """
    works = np.empty(len(demands))
    for part in _parts(len(supply), demands):
        checkpoint()
        with repositioned(part.start.__add__):
            _fill(supply, demands[part], *routes(part), partial, np.ascontiguousarray(limits[part]), works[part])
    return works


def _parts(sources: int, demands: Ragged) -> Iterator[slice]:
    """Slices whose costs take little memory. A problem that is too large is refused before any are worked out."""
    if sources * len(demands.data) > MOST_ROUTES and sources * (targets := int(demands.lengths.max())) > MOST_ROUTES:
        raise CellError(
            f"Moving {sources:,} points onto {targets:,} has {sources * targets:,} routes, and the limit is "
            f"{MOST_ROUTES:,}. Merge nearby points, or drop the lightest.",
            int(demands.lengths.argmax()),
        )
    start, offsets = 0, demands.offsets
    while start < len(demands):
        stop = max(start + 1, int(offsets.searchsorted(offsets[start] + _ROUTES_AT_ONCE // sources, "right")) - 1)
        yield slice(start, start := stop)


def _fill(
    supply: Floats, demands: Ragged, costs: Floats, columns: Ints, partial: bool, limits: Floats, works: Floats
) -> None:
    from nearkin_plugins.common import transport_kernels

    transport_kernels.least_works(supply, demands.data, demands.offsets, costs, columns, partial, limits, works)
    if len(left := np.isnan(works).nonzero()[0]):
        own = Ragged(columns, demands.offsets)
        with repositioned(left.__getitem__):
            works[left] = each(lambda b: _by_simplex(supply, demands[b], costs.take(own[b], axis=1), partial), left)


def _by_simplex(supply: Floats, demand: Floats, costs: Floats, partial: bool) -> float:
    from nearkin_plugins.common.transport_kernels import ROUNDING_MASS, is_turned

    checkpoint()
    ot = require("ot", "transport")
    if is_turned(supply, demand, 0, len(demand), costs, np.arange(len(demand))):
        supply, demand, costs = demand, supply, np.ascontiguousarray(costs.T)
    closed = np.isinf(costs)
    # The solver's tolerances are absolute, so it gets costs and masses of about 1.
    prices = costs / (costs.max(where=~closed, initial=0.0) or 1.0)
    prices[closed] = 2 * sum(costs.shape)  # Dearer than any detour, so it is used only where there is none.
    supply, demand, prices = _balanced(supply, demand, prices) if partial else (supply, demand, prices)
    plan, log = interruptibly(
        costs.size * _MICROSECONDS_A_ROUTE,
        ot.emd,
        supply / supply.sum(),
        demand / demand.sum(),
        prices,
        numItermax=_MOST_PIVOTS,
        log=True,
        center_dual=False,
        check_marginals=False,
    )
    if log["result_code"] != _OPTIMAL:
        raise nk.NearkinError(f"The transport solver found no best plan ({log['warning']}). Use fewer points.")
    plan = plan[: len(costs), : costs.shape[1]]
    if plan[closed].sum() > ROUNDING_MASS:
        return np.inf
    return float((plan * np.where(closed, 0.0, costs)).sum() / plan.sum())


def _balanced(supply: Floats, demand: Floats, prices: Floats) -> tuple[Floats, Floats, Floats]:
    """A partial problem as a full one, where the heavier side leaves its excess at a free extra point."""
    # No point can move more than the lighter total. Trimming to it keeps that total from drowning in the excess.
    lighter = min(supply.sum(), demand.sum())
    supply, demand = np.minimum(supply, lighter), np.minimum(demand, lighter)
    excess = supply.sum() - demand.sum()
    if excess > 0:
        return supply, np.append(demand, excess), np.column_stack([prices, np.zeros(len(supply))])
    if excess < 0:
        return np.append(supply, -excess), demand, np.vstack([prices, np.zeros(len(demand))])
    return supply, demand, prices


def relaxed_work(supply: Floats, demands: Ragged, costs: Floats, columns: Ints, *, partial: bool = False) -> Floats:
    """Lower bounds on `least_works` to each of `demands`, by letting every point take its cheapest route.

    `costs[:, columns]` are the routes to the points of `demands.data`. No demand is empty.
    """
    starts = demands.offsets[:-1]
    totals = np.add.reduceat(demands.data, starts)
    inward = np.add.reduceat(costs.min(axis=0)[columns] * demands.data, starts) / totals
    outward = np.zeros(len(demands))
    for share, routes in zip(supply / supply.sum(), costs, strict=True):
        outward += share * np.minimum.reduceat(routes[columns], starts)
    return np.where(supply.sum() <= totals, outward, inward) if partial else np.maximum(inward, outward)
