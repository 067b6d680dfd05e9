"""What the light client may lack, and what to install for it."""

from importlib.util import find_spec

from .errors import NotInstalled


def require(library: str, purpose: str, package: str | None = None) -> None:
    if not find_spec(library):
        raise NotInstalled(f"{purpose} needs {package or library}: run `pip install {package or library}`.")


def require_server(purpose: str, otherwise: str = "") -> None:
    if not find_spec("bolddriver_store"):
        detail = (
            f"{purpose} needs the server, and only bolddriver's client is installed. Install the "
            "repository's root: `pip install git+URL`, without `#subdirectory=client`."
        )
        raise NotInstalled(f"{detail} {otherwise}".strip())
