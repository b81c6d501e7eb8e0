"""Estimators that put a stack in scikit-learn's pipelines and searches. They need the `sklearn` extra."""

from nearkin.errors import require

require("sklearn", "sklearn")

from nearkin.sklearn.estimators import StackClassifier, StackRegressor, StackTransformer  # noqa: E402

__all__ = ["StackClassifier", "StackRegressor", "StackTransformer"]
