"""Learning a stack's weights from examples."""

from typing import Any, Unpack

from nearkin.errors import NearkinError
from nearkin.index.index import Index
from nearkin.tasks.checks import check_choice, whole_number
from nearkin.tasks.classes import Classes
from nearkin.tasks.learning.nca import learn_from_classes
from nearkin.tasks.learning.pairs import PairLoss, learn_from_pairs
from nearkin.tasks.learning.report import LearnedStack, Report
from nearkin.tasks.space import Space, TaskOptions

__all__ = ["LearnedStack", "Report", "learn"]


def learn(
    index: Index,
    labels: Any = None,
    *,
    similar: Any = None,
    dissimilar: Any = None,
    loss: PairLoss = "auto",
    seed: int = 0,
    **options: Unpack[TaskOptions],
) -> LearnedStack:
    """The index's stack with new weights, and a `report` of held-out quality before and after.

    Give `labels`, a class per row or a column's name, to bring rows of one class together. Or give pairs of ids,
    to bring the distance of the `similar` ones near 0 and that of the `dissimilar` ones near 1. Nested weights
    are learned too, and a weight of 0 stays 0.

    For pairs, the `loss` is least "squares", or "margin", in which a pair that is beyond its target costs
    nothing. By default it is "squares", unless "margin" does clearly better on held-out pairs.

    >>> import nearkin as nk
    >>> index = nk.Stack({"make": "nominal", "color": "nominal"}).fit({"make": list("AABB"), "color": list("xyxy")})
    >>> nk.learn(index, similar=[(0, 1), (2, 3)], dissimilar=[(0, 2), (1, 3)]).weights
    {'make': 1.0, 'color': 0.0}
    """
    space, seed = Space.of(index, options), whole_number("seed", seed, least=0)
    if (labels is None) == (similar is None and dissimilar is None):
        raise NearkinError("Give either `labels`, or `similar` and `dissimilar` pairs of ids.")
    check_choice("loss", loss, PairLoss)
    if labels is not None and loss != "auto":
        raise NearkinError("`loss` is for learning from pairs. Leave it out with `labels`.")
    if labels is None:
        stack, report = learn_from_pairs(space, similar, dissimilar, loss, seed)
    else:
        stack, report = learn_from_classes(space, Classes.of(space, labels), seed)
    learned = LearnedStack(stack.fields, stack.weights, stack.combiner)
    learned.report = report
    return learned
