"""Inputs that are learned from the target: a score for text, and target means for large categories.

A row's own target must never reach its inputs, or a network would trust them far too much. So a model holds
one set of tables for new rows, while in training each network gets values that are *cross-fitted*: made
without its validation rows, and for each training row without that row's part of the others.
"""
