"""What the service answers with: the API's schemas and the client's classes are these same ones.

The package needs Pydantic alone, so that the client loads quickly.
"""
