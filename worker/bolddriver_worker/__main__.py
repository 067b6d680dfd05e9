"""Runs one worker process. The server's supervisor starts it, and replaces it when it ends.

The first line of standard input is a `Launch`, as JSON. The supervisor then holds that pipe open, so the end
of the input means that the supervisor is gone.

The log goes to standard output. Whatever the backend, TensorFlow or JAX, prints goes to standard error, since
people need not see it.
"""

import gc
import os
import signal
import sys
import traceback

if __name__ == "__main__":
    # A terminal sends these signals to the supervisor too, which then stops its workers in good order.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    # The log keeps the real standard output to itself, and all other printing goes to standard error.
    log_stream = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    # Such variables are meant for another program, and would overrule our own settings of Celery.
    for variable in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[variable]
    # Collecting garbage would only slow the imports down. `WorkerProcess` turns it on again after them.
    gc.disable()

    from bolddriver_store import logs

    from .launch import Launch
    from .process import WorkerProcess

    launch = Launch.model_validate_json(sys.stdin.readline())
    logs.configure(launch.settings, log_stream)
    # A normal exit would wait for the thread that trains, which may be deep in a compiled program.
    try:
        WorkerProcess(launch).run()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)
