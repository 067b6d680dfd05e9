"""What the columns of predictions are called, in the service's CSV and in the client's frames."""


def probability_column(class_key: str) -> str:
    """For a key of a prediction's `probabilities`."""
    return f"probability_{class_key}"


def value_column(field: str, value_name: str) -> str:
    """For one place of a `value` or `std` that is a list."""
    return f"{field}_{value_name}"
