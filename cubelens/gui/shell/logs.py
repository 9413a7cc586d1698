"""The log file, which gets the tracebacks that the user is never shown."""

import logging
from logging.handlers import RotatingFileHandler
from pathlib import Path

import platformdirs

from cubelens.engine.core.version import VERSION


def log_path() -> Path:
    return platformdirs.user_log_path("Cubelens", appauthor=False) / "cubelens.log"


def start_log() -> None:
    log_path().parent.mkdir(parents=True, exist_ok=True)
    handler = RotatingFileHandler(log_path(), maxBytes=2**20, backupCount=1, encoding="utf-8")
    logging.basicConfig(handlers=[handler], level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    logging.captureWarnings(True)
    logging.getLogger("cubelens").setLevel(logging.INFO)
    logging.getLogger("cubelens").info("Cubelens %s started", VERSION)
