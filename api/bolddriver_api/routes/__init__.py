"""The API's routes, with one module for each kind of resource.

A route's docstring is published in the OpenAPI document, so it is written for the API's users.

FastAPI runs a plain function in a thread, where it may wait for the database. An `async` route runs in the
event loop that all requests share, so it must hand anything that waits or computes to a thread.
"""
