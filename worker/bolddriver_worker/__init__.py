"""The worker: a Celery process that claims work, drives the engine, checkpoints and publishes."""
