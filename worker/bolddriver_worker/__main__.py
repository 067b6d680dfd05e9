"""A worker process, as its supervisor starts it.

The first line of standard input is a `Launch`, and the end of that input means that the supervisor is gone.
The log goes to standard output. Standard error gets whatever the backend prints, which people need not see.
"""

import gc
import os
import signal
import sys
import traceback

if __name__ == "__main__":
    # A terminal sends these to the supervisor too, and its end stops the workers in good order.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    log_stream = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    # These are another program's, and would overrule the broker's settings.
    for variable in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[variable]
    gc.disable()  # Until the imports are done.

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
