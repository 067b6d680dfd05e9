"""What a classifier's held-out rows tell of its thresholds and its calibration."""

from ..core.errors import SpecError
from ..data.targets import TargetCode


def require_two_classes(target: TargetCode, option: str) -> None:
    if len(target.classes or ()) != 2:
        kind = f"has {len(target.classes)}" if target.classes else "is a regression"
        raise SpecError(f"/{option}", f"`{option}` is for a model of two classes, and this one {kind}.")
