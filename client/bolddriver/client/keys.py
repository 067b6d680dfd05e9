"""The API's routes for keys. Only `bolddriver keys`, on the server, makes and revokes them."""

from collections.abc import Iterator

from bolddriver_answers.keys import Access, Key

from .resources import parse
from .transport import Transport

PATH = "/v1/keys"


class Keys:
    """The routes that describe API keys. They never give a key's secret text."""

    def __init__(self, http: Transport) -> None:
        self._http = http

    def __iter__(self) -> Iterator[Key]:
        """Goes through the owner's keys, newest first, with the revoked ones. It needs a `full` key."""
        return (parse(Key, each) for each in self._http.json("GET", PATH)["data"])

    def current(self) -> Access:
        """Tells which key this client sends, and its scope.

        Example:
            >>> client.keys.current().scope
            'full'
        """
        return parse(Access, self._http.json("GET", f"{PATH}/current"))
