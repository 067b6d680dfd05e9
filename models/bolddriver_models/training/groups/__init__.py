"""Training a sweep's trials."""
