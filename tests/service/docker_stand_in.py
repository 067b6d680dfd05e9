"""Stands in for the three `docker compose` commands in the guide to production, with no container.

The test has started the compose file's services as plain processes. The variable CONTAINER holds, as JSON,
the API's environment, and the folder that stands for its volume.
"""

import json
import os
import shutil
import subprocess
import sys

container = json.loads(os.environ["CONTAINER"])
arguments = [each.replace("/data/", f"{container['volume']}/") for each in sys.argv[1:]]
match arguments:
    case ["compose", "up", "--detach", "--build", "--wait"]:
        # This fails unless the guide's `.env` has every variable that the file demands.
        check = [container["compose"], "--file", container["file"], "--env-file", ".env", "config", "--quiet"]
        subprocess.run(check, check=True)
    case ["compose", "exec", "-T", "api", *command]:
        subprocess.run(command, env=container["environment"], check=True)
    case ["compose", "cp", source, target]:
        shutil.copytree(source.removeprefix("api:"), target)
    case _:
        sys.exit(f"There is no stand-in for: docker {' '.join(arguments)}")
