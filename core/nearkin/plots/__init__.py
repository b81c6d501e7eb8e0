"""Pictures, which need the `plot` extra. Each draws on `ax` or on a new figure, and returns the axes."""

from nearkin.plots.canvas import save
from nearkin.plots.evidence import waterfall
from nearkin.plots.fields import blame, contributions, weights
from nearkin.plots.rows import dendrogram, heatmap, map, scores
from nearkin.plots.series import alignment

__all__ = [
    "alignment",
    "blame",
    "contributions",
    "dendrogram",
    "heatmap",
    "map",
    "save",
    "scores",
    "waterfall",
    "weights",
]
