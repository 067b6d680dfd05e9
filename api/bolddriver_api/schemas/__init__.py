"""The bodies of requests, and the functions that turn the store's records into answers.

The answers' classes are in `bolddriver_answers`, because the client uses them too. A function named `show_…`
builds one of them. The docstrings of classes and fields here are published in the OpenAPI document.
"""
