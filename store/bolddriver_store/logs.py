"""How every process of the service logs: a JSON object on each line, or plain lines for a terminal.

What a call passes as `extra`, such as `job_id`, becomes a field of the line in either form.
"""

import json
import logging
from datetime import UTC, datetime
from typing import Any, TextIO

from .settings import Settings

STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}
"""The attributes of a log record that did not come from our `extra`. The last one is uvicorn's."""


def configure(settings: Settings, stream: TextIO) -> None:
    """Sends all of this process's logging to the stream, in the format and at the level of the settings."""
    as_text = settings.log_format == "text" or (settings.log_format == "auto" and stream.isatty())
    handler = logging.StreamHandler(stream)
    handler.setFormatter(TextFormatter() if as_text else JsonFormatter())
    # The setting's level is for our own packages. Other libraries log only warnings and errors.
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    for package in ("bolddriver_server", "bolddriver_api", "bolddriver_store", "bolddriver_worker"):
        logging.getLogger(package).setLevel(level)
    # A full disk or a closed pipe must not turn each line into a traceback.
    logging.raiseExceptions = False


class JsonFormatter(logging.Formatter):
    """Formats a record as one line of JSON, for a program that collects logs."""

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
    """Formats a record for people, as in `12:00:00 warning: The lease ran out  job_id="job_…"`."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        level = "" if record.levelno == logging.INFO else f"{record.levelname.lower()}: "
        fields = "".join(
            f"  {name}={json.dumps(value, default=str)}" for name, value in _extra(record).items()
        )
        return f"{self.formatTime(record, '%H:%M:%S')} {level}{record.message}{fields}"


def _extra(record: logging.LogRecord) -> dict[str, Any]:
    """Returns the fields that the call passed as `extra`."""
    return {name: value for name, value in vars(record).items() if name not in STANDARD_FIELDS}
