"""How the columns and the target of a table become the numbers that a network learns from.

Start with `encoding.py`. `prepared.py` splits and encodes a job's rows, and `columns/` has a class for each
type of column.

One formula encodes numbers and dates. It runs on NumPy before training, and is traced for the downloads.
Three parts have a second form, and a change to one form must be made in the other too:

- Strings are looked up with a dict here, and by a hash in the downloads (`export/spellings.py`).
- A table of over 67 million features is packed, and the loop unpacks each batch (`packing.py`). `blocks.py`
  has both the packed and the full form of bins and one-hot codes.
- Target statistics are looked up with NumPy in the service, and with `keras.ops` in the downloads.

Some features depend on the fold, so ask `TrainingData.features_of` for them. Target statistics are the first
features, and each fold has its own. In a backtest each fold has a whole encoding of its own (`past.py`).

The networks learn the target without its trend (`trend/`), so whatever runs them must put that back.
`TrainingData.with_trend` does so while a job is judged, and `network/formula.py` in the model's graph.
"""
