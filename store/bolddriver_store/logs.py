"""Logs: a JSON object on each line, or plain lines for a terminal. Fields come from `extra`."""

import json
import logging
from datetime import UTC, datetime
from typing import Any, TextIO

from .settings import Settings

STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}


def configure(settings: Settings, stream: TextIO) -> None:
    as_text = settings.log_format == "text" or (settings.log_format == "auto" and stream.isatty())
    handler = logging.StreamHandler(stream)
    handler.setFormatter(TextFormatter() if as_text else JsonFormatter())
    # Libraries speak only when something is wrong.
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    for package in ("bolddriver_server", "bolddriver_api", "bolddriver_store", "bolddriver_worker"):
        logging.getLogger(package).setLevel(level)
    # A full disk or a closed pipe must not turn each line into a traceback.
    logging.raiseExceptions = False


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            "logger": record.name,
            "pid": record.process,
            **_extra(record),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry, default=str)


class TextFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        level = "" if record.levelno == logging.INFO else f"{record.levelname.lower()}: "
        fields = "".join(
            f"  {name}={json.dumps(value, default=str)}" for name, value in _extra(record).items()
        )
        return f"{self.formatTime(record, '%H:%M:%S')} {level}{record.message}{fields}"


def _extra(record: logging.LogRecord) -> dict[str, Any]:
    return {name: value for name, value in vars(record).items() if name not in STANDARD_FIELDS}
