"""Starting and supervising the service's processes."""

from .run import PrivateService, check_worker, private_service, serve, work

__all__ = ["PrivateService", "check_worker", "private_service", "serve", "work"]
