"""scikit-learn estimators that train and predict on a bolddriver service.

They work wherever scikit-learn's own do, as in `Pipeline`, `cross_val_score` and `GridSearchCV`. `base.py`
has what they share, and says how a call reaches the service.
"""

from ..client.installed import require, require_version

require("sklearn", "`bolddriver.sklearn`", package="scikit-learn")
# `Tags` and `validate_data` first appeared in this version.
require_version("scikit-learn", "1.6", "`bolddriver.sklearn`")

from .estimators import BoldDriverClassifier, BoldDriverRegressor

__all__ = ["BoldDriverClassifier", "BoldDriverRegressor"]
