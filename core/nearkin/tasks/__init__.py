"""What people measure similarity for. Each task takes a fitted index, and works on any kind of data."""

from nearkin.tasks.clustering import Clusters, cluster
from nearkin.tasks.deduplication import Thresholds, duplicates, thresholds
from nearkin.tasks.duplicated import Duplicates
from nearkin.tasks.embedding import embed
from nearkin.tasks.learning import LearnedStack, Report, learn
from nearkin.tasks.matching import FoundDuplicates, Links, MatchOptions, Weighing, link, weigh
from nearkin.tasks.prediction import Comparables, Estimates, estimate, predict
from nearkin.tasks.recommendation import Recommendations, recommend
from nearkin.tasks.space import TaskOptions
from nearkin.tasks.strangeness import Strangest, outliers, strangest
from nearkin.tasks.voting import Votes, classify, vote

__all__ = [
    "Clusters",
    "Comparables",
    "Duplicates",
    "Estimates",
    "FoundDuplicates",
    "LearnedStack",
    "Links",
    "MatchOptions",
    "Recommendations",
    "Report",
    "Strangest",
    "TaskOptions",
    "Thresholds",
    "Votes",
    "Weighing",
    "classify",
    "cluster",
    "duplicates",
    "embed",
    "estimate",
    "learn",
    "link",
    "outliers",
    "predict",
    "recommend",
    "strangest",
    "thresholds",
    "vote",
    "weigh",
]
