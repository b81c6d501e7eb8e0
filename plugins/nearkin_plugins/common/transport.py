"""The general transport problem, solved exactly by POT's network simplex."""

import numpy as np

import nearkin as nk
from nearkin.kit import Floats, Ints, Ragged, interruptibly, require

MOST_ROUTES = 4_000_000
"""The largest problem that is taken on: the points of one side times those of the other."""

_MOST_PIVOTS = 10_000_000
_MICROSECONDS_A_ROUTE = 0.3
_OPTIMAL = 1
_ROUNDING_MASS = 1e-12


def require_solvable(sources: int, targets: int) -> None:
    """Refuse a problem that is too large. Call it before building the costs."""
    if sources * targets > MOST_ROUTES:
        raise nk.NearkinError(
            f"Moving {sources:,} points onto {targets:,} has {sources * targets:,} routes, and the limit is "
            f"{MOST_ROUTES:,}. Merge nearby points, or drop the lightest."
        )


def least_work(supply: Floats, demand: Floats, costs: Floats, *, partial: bool = False) -> float:
    """The least cost per unit of moving `supply` onto `demand`, whose weights are positive.

    Both are scaled to total 1. With `partial` they are not, and just the lighter total moves. A route may
    cost infinity, and so does the answer if no plan avoids them all.
    """
    ot = require("ot", "transport")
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
    if plan[closed].sum() > _ROUNDING_MASS:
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
    """Lower bounds on `least_work` to each of `demands`, by letting every point take its cheapest route.

    `costs[:, columns]` are the routes to the points of `demands.data`. No demand is empty.
    """
    starts = demands.offsets[:-1]
    totals = np.add.reduceat(demands.data, starts)
    inward = np.add.reduceat(costs.min(axis=0)[columns] * demands.data, starts) / totals
    outward = np.zeros(len(demands))
    for share, routes in zip(supply / supply.sum(), costs, strict=True):
        outward += share * np.minimum.reduceat(routes[columns], starts)
    return np.where(supply.sum() <= totals, outward, inward) if partial else np.maximum(inward, outward)
