"""A finished model at work: its stored files, predictions, explanations and drift.

Nothing here loads TensorFlow, so all of it runs in the API's process.
"""
