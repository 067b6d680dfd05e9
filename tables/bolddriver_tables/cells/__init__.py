"""How a single value may be written. Files and prediction rows are both read by these rules."""
