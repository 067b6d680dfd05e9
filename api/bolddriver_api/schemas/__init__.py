"""Requests and answers. These classes are the OpenAPI document."""
