"""What the service does for a request, where that is more than one call to the store.

These are plain functions that may block, so the routes run them in threads. They write no HTTP: they return
values, or raise a `Refusal`. `owner` is always the id of the caller, and only that owner's things are found.
"""
