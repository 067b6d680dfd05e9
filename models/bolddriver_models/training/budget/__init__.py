"""Spending a `time_budget`.

A `Search` trains the job's own networks, and then rounds of unlike candidates. Each is offered to a `Blend`,
which keeps those that improve it. The blend ends as ordinary networks of one architecture, so nothing that
judges, stores or exports a model knows about any of this.
"""
