"""Requests, and how stored records become the answers of `bolddriver_answers`."""
