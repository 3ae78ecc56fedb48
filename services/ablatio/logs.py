"""Logs as one JSON object a line, the libraries' included."""

import logging

import structlog


def configure() -> None:
    shared: list[structlog.typing.Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.stdlib.add_logger_name,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    structlog.configure(
        processors=[*shared, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processor=structlog.processors.JSONRenderer(), foreign_pre_chain=shared
        )
    )
    # At INFO the libraries log every request and task, and a webhook's URL is a secret.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for package in ("ablatio", "ablatio_workers"):
        logging.getLogger(package).setLevel(logging.INFO)
