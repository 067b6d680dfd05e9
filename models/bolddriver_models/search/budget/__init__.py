"""Spending a `time_budget` on the best model that can be found in that time.

The model is a *blend*: a weighted mean of models that were trained with different settings.

`search.py` ties the parts together. `space.py` proposes variations of the job's spec, `schedule.py` fits
them into the time that is left, and `blend.py` keeps those that improve the model. The blend ends as ordinary
networks of one architecture, so nothing that judges, stores or exports a model knows about any of this.
"""
