"""Checks for what the light client may lack, with errors that say what to install.

Two distributions hold this package. `bolddriver-client` has nothing else, and `bolddriver` also has the
server. Their names differ so that installing the client never makes pip remove a server.
"""

import re
from importlib.metadata import version
from importlib.util import find_spec

from .errors import NotInstalled

VERSION = "0.3.0"
"""The release that these files belong to, whichever distribution installed them last."""

INSTALL_SERVER = "Install the repository's root: `pip install git+URL`, without `#subdirectory=client`."


def require(library: str, purpose: str, package: str | None = None) -> None:
    """Raises `NotInstalled` unless `library` can be imported. `package` is its name for pip."""
    if not find_spec(library):
        raise NotInstalled(f"{purpose} needs {package or library}: run `pip install {package or library}`.")


def why_no_server() -> str | None:
    """Says why this client cannot start a server, or gives None if it can."""
    if not find_spec("bolddriver_server"):
        return "only bolddriver's client is installed"
    server_version = version("bolddriver")
    if server_version != VERSION:
        return f"client {VERSION} was installed over server {server_version}"
    return None


def require_version(package: str, lowest: str, purpose: str) -> None:
    """Raises `NotInstalled` if the installed package is older than `lowest`, such as "1.6"."""
    installed = version(package)
    if _major_and_minor(installed) < _major_and_minor(lowest):
        raise NotInstalled(
            f"{purpose} needs {package} {lowest} or later, and {installed} is installed: "
            f"run `pip install --upgrade {package}`."
        )


def require_server(purpose: str, otherwise: str = "") -> None:
    """Raises `NotInstalled` unless the server can be used. `otherwise` offers a way to do without it."""
    if reason := why_no_server():
        raise NotInstalled(f"{purpose} needs the server, but {reason}. {INSTALL_SERVER} {otherwise}".strip())


def _major_and_minor(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)[:2]]
