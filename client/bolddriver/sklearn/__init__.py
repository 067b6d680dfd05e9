"""scikit-learn estimators that train and predict on a bolddriver service."""

from ..client.installed import require

require("sklearn", "`bolddriver.sklearn`", package="scikit-learn")

from .estimators import BoldDriverClassifier, BoldDriverRegressor

__all__ = ["BoldDriverClassifier", "BoldDriverRegressor"]
