"""Learning a stack's weights from examples."""

from typing import Any, Unpack

from nearkin.errors import NearkinError
from nearkin.index.index import Index
from nearkin.tasks.amounts import hidden_amounts
from nearkin.tasks.checks import check_choice, whole_number
from nearkin.tasks.classes import Classes
from nearkin.tasks.learning.neighbors import learn_from_rows
from nearkin.tasks.learning.pairs import PairLoss, learn_from_pairs
from nearkin.tasks.learning.report import LearnedStack, Report
from nearkin.tasks.learning.targets import Targets
from nearkin.tasks.space import Space, TaskOptions

__all__ = ["LearnedStack", "Report", "learn"]


def learn(
    index: Index,
    labels: Any = None,
    *,
    values: Any = None,
    k: int = 10,
    similar: Any = None,
    dissimilar: Any = None,
    loss: PairLoss = "auto",
    seed: int = 0,
    **options: Unpack[TaskOptions],
) -> LearnedStack:
    """The index's stack with new weights, and a `report` of held-out quality before and after.

    Give `labels`, a class per row or a column's name, or likewise `values`, a number per row. The weights are then
    those under which a row's `k` nearest best predict its own. Or give pairs of ids, to bring the distance of the
    `similar` ones near 0 and that of the `dissimilar` ones near 1. Nested weights are learned too, and a weight
    of 0 stays 0. If the held-out examples speak against the new weights, the old ones come back.

    For pairs, the `loss` is least "squares", or "margin", in which a pair that is beyond its target costs
    nothing. By default it is "squares", unless "margin" does clearly better on held-out pairs.

    >>> import nearkin as nk
    >>> index = nk.Stack({"make": "nominal", "color": "nominal"}).fit({"make": list("AABB"), "color": list("xyxy")})
    >>> nk.learn(index, similar=[(0, 1), (2, 3)], dissimilar=[(0, 2), (1, 3)]).weights
    {'make': 1.0, 'color': 0.0}
    """
    space, seed = Space.of(index, options), whole_number("seed", seed, least=0)
    paired, k = similar is not None or dissimilar is not None, whole_number("k", k)
    if (labels is not None) + (values is not None) + paired != 1:
        raise NearkinError("Give either `labels`, or `values`, or `similar` and `dissimilar` pairs of ids.")
    check_choice("loss", loss, PairLoss)
    if not paired and loss != "auto":
        raise NearkinError("`loss` is for learning from pairs. Leave it out with `labels` or `values`.")
    if paired:
        stack, report = learn_from_pairs(space, similar, dissimilar, loss, seed)
    elif labels is not None:
        stack, report = learn_from_rows(space, Targets.of_classes(Classes.of(space, labels)), k, seed)
    else:
        space, amounts = hidden_amounts(space, values)
        stack, report = learn_from_rows(space, Targets.of_amounts(amounts), k, seed)
    learned = LearnedStack(stack.fields, stack.weights, stack.combiner, on_gap=stack.on_gap)
    learned.report = report
    return learned
