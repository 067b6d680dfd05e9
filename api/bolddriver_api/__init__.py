"""The HTTP API of bolddriver. It never imports TensorFlow: workers train, and ONNX Runtime predicts.

`app.py` assembles it. A request passes the plumbing in `web/` and reaches a function in `routes/`. That calls
the store, or for anything more involved a function in `use_cases/`. `schemas/` declares the requests' bodies,
and turns stored records into answers. `dashboard/` serves the web pages.
"""
