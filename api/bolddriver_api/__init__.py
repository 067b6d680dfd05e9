"""The HTTP API of bolddriver. It never imports TensorFlow: workers train, and ONNX Runtime predicts.

`app.py` assembles it. A request passes the plumbing in `web/` and reaches a function in `routes/`. That calls
the store, or for anything more involved a function in `use_cases/`. `schemas/` declares the requests' bodies,
and turns stored records into answers. `dashboard/` serves the web pages.

Predictions run in this process, on the model's ONNX graph. A file that comes with such a request is parsed
like an upload, but never leaves the scratch directory (`use_cases/unstored.py`). `web/answer_files/` writes
every answer that is not JSON. The API writes a Keras download itself, and has a child process make the rest.
"""
