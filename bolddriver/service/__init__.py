"""Starting and supervising the service's processes."""

from .run import PrivateService, private_service, serve, work

__all__ = ["PrivateService", "private_service", "serve", "work"]
