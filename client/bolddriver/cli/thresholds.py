"""Reads the option `--threshold`, which several commands have."""

from ..client import BolddriverError


def threshold_of(given: list[str] | None) -> float | dict[str, float] | None:
    """Reads the uses of --threshold: one probability, or any number of LABEL=P."""
    parts = [each.rpartition("=") for each in given or []]
    try:
        by_label = {label: float(probability) for label, _, probability in parts}
    except ValueError:
        raise BolddriverError("--threshold takes a probability such as 0.3, or LABEL=0.3.") from None
    if "" in by_label and len(by_label) > 1:
        raise BolddriverError(
            "Give --threshold once for all labels, or as LABEL=P for each, but not both ways."
        )
    return by_label.get("", by_label or None)
