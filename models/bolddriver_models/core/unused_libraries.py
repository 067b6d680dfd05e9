"""Keeps TensorFlow and Keras from importing libraries that we never ask them to use.

Each of them imports several optional libraries just because they are installed, such as Matplotlib for its
plots and SciPy's signal processing for audio. In a usual environment that is a third of their time to load.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

UNUSED = ("IPython", "matplotlib", "pandas", "scipy.signal", "sklearn")


@contextmanager
def hiding_unused_libraries(backend: str) -> Iterator[None]:
    """Makes those libraries look as if they were not installed, within the block.

    Keras remembers what it has not found. So this suits only our own processes, and never a user's program.
    """
    unused = UNUSED if backend == "jax" else (*UNUSED, "jax")
    hidden = [name for name in unused if name not in sys.modules]
    # Python refuses to import a module whose entry is None.
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]
