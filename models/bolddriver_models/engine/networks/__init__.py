"""Networks whose weights are one flat row."""
