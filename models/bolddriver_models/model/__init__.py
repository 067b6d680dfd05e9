"""A model as the service knows it: what is reported about it, how it is stored, and how it predicts."""
