"""A *bundle* is one file that holds a whole model, so that another server can serve it and train on from it.

`archive.py` writes and reads the file. A bundle that is uploaded may have been damaged, or made to do harm.
So it holds only JSON and plain arrays, and it passes three stages before anything is stored:

1. `archive.py` checks the zip, the version and the checksums.
2. `checks.py` checks every document and array, and that they agree with each other. That bounds all the sizes
   that anything is later allocated by.
3. `opening.py` writes the files afresh from what was checked, builds the ONNX graph, and tries the model out.

All that happens in a child process (`importers.py`), which is killed if it takes too much memory or time.
"""
