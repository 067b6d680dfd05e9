"""Which rows train and which judge: folds, groups, time, and rows that a model has seen before.

A score can be believed only if the validation rows are as new to the model as later rows will be. So no
network learns from a row that judges it, nor from that row's copies or the rest of its group.

    holdout.py           the way in: it chooses a job's folds, and allows for a parent model
    splits.py            random, grouped and time-ordered folds; `horizon.py` and `time_order.py` cut the time
    copies.py            duplicate rows, which stay on one side
    entities.py          finds a column of repeated customers, which becomes the default `group_by`
    time_dependence.py   tests whether the target moves with a date, which becomes the default `order_by`
    series.py            finds the columns that name a series
    seen.py              the record of a model's training rows; `rounded_rows.py` recognises rounded ones
    split_id.py          names the rows that judged a job, so that jobs can be compared

`fitting/parts.py` keeps the rows of a split by time from choosing the epoch that they score.
"""
