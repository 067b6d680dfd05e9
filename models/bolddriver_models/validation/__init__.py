"""Which rows train and which judge: folds, groups, time, and rows that a model has seen before."""
