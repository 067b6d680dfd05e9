"""The one object through which the API and the workers reach all that is stored."""

import fcntl
import sqlite3

from sqlalchemy import exc

from .aliases import Aliases
from .blobs import Blobs
from .broker import Broker
from .database import Database
from .datasets import Datasets
from .erasing import Erasing
from .errors import SetupError, Unavailable
from .formats import upgrade_data_dir
from .keys import Keys
from .lifecycle import Lifecycle
from .models import Models
from .pruning import Pruning
from .settings import Settings
from .webhooks import Webhooks
from .work import WorkQueries
from .workers import Workers


class Store:
    """The database, the stored files and the broker, with an attribute for each kind of thing that they hold.

    Making one connects to nothing. A command calls `set_up` once before it uses the store, and `close` at its
    end.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.blobs = Blobs(settings, self.database)
        self.broker = Broker(settings)
        self.keys = Keys(self.database)
        self.datasets = Datasets(settings, self.database, self.blobs)
        self.models = Models(self.database, self.blobs)
        self.aliases = Aliases(self.database)
        self.work = WorkQueries(self.database)
        self.lifecycle = Lifecycle(settings, self.database, self.blobs, self.broker)
        self.pruning = Pruning(self.database, self.blobs, self.datasets, self.models, self.lifecycle)
        self.erasing = Erasing(self.database, self.blobs, self.datasets)
        self.webhooks = Webhooks(settings, self.database)
        self.workers = Workers(settings, self.database)

    def set_up(self) -> None:
        """Creates whatever is missing, and upgrades what an older release stored.

        Any number of processes may do so at once. Anything that keeps the service from working raises a
        `SetupError`, whose message a command can print as it is.
        """
        folder = self.settings.data_dir
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.settings.scratch_dir.mkdir(exist_ok=True)
            with (folder / "setup.lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                upgrade_data_dir(folder)
                # The service must start on a full disk, or nobody could delete anything.
                with self.database.borrowing_room():
                    self.database.migrate()
                    self.broker.create()
            self.database.fill_reserve()
            self.blobs.create()
            if self.settings.first_key:
                self.keys.admit(self.settings.first_key)
        except (OSError, sqlite3.Error) as error:
            raise SetupError(f"The data directory {folder} cannot be used: {error}.") from error
        except exc.DBAPIError as error:
            raise SetupError(f"The database cannot be used: {_one_line(error.orig)}") from error
        except Unavailable as error:
            raise SetupError(f"{error} {_one_line(error.__cause__)}") from error

    def check_writable(self) -> None:
        """Raises `Unavailable` if a disk is full, or the database takes no writes."""
        self.database.check_writable()
        self.blobs.check_room()

    def close(self) -> None:
        self.broker.close()
        self.database.engine.dispose()


def _one_line(error: BaseException | None) -> str:
    return " ".join(str(error).split())
