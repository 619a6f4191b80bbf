"""The report of the last check, kept so that a repeat on the same files costs almost nothing."""

import hashlib
import os
from pathlib import Path

import msgspec
from msgspec.structs import replace

from liza.delivery.check.report import Report
from liza.delivery.check.target import Target
from liza.execution.masking import Mask
from liza.model.config import Config
from liza.util import files
from liza.util.record import Record, load_cached

# What the user may put right without changing a file, by installing a tool or starting a server.
_DEPEND_ON_THE_MACHINE = ("checks-failed", "pre-commit-missing")


class _Stored(Record, frozen=True):
    key: str
    report: Report


def key_of(target: Target, config: Config, mask: Mask) -> str:
    installed_at = os.stat(__file__).st_mtime_ns  # Another version of Liza may have other gates.
    # The gate on secrets looks for the values in the environment too.
    inputs = msgspec.json.encode([installed_at, target, config, sorted(map(ascii, mask.values))])
    return hashlib.sha256(inputs).hexdigest()


def load(path: Path, key: str) -> Report | None:
    stored = load_cached(path, _Stored)
    if stored is None or stored.key != key:
        return None
    return replace(stored.report, checks=tuple(replace(check, cached=True) for check in stored.report.checks))


def save(path: Path, key: str, report: Report) -> None:
    if any(finding.kind in _DEPEND_ON_THE_MACHINE for finding in report.findings):
        path.unlink(missing_ok=True)
    else:
        files.replace(path, msgspec.json.encode(_Stored(key, report)).decode())
