"""The patterns of detect-secrets, stored once: importing that library takes a tenth of a second."""

import os
import re
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import msgspec

from liza import assets
from liza.util import files
from liza.util.record import Record, load_cached

_STORED = assets.compiled("secret-patterns.json")
# Those that know a token by its shape. The rest take hashes, addresses and ordinary names for secrets.
_BY_SHAPE = (
    "aws.AWSKeyDetector azure_storage_key.AzureStorageKeyDetector discord.DiscordBotTokenDetector"
    " github_token.GitHubTokenDetector gitlab_token.GitLabTokenDetector mailchimp.MailchimpDetector npm.NpmDetector"
    " openai.OpenAIDetector pypi_token.PypiTokenDetector sendgrid.SendGridDetector slack.SlackDetector"
    " square_oauth.SquareOAuthDetector stripe.StripeDetector telegram_token.TelegramBotTokenDetector"
)


class _Stored(Record, frozen=True):
    installed_at: tuple[int, ...]
    shapes: tuple[tuple[str, str, int], ...]  # The kind of secret, the pattern and its flags.
    key_headers: tuple[str, ...]


class Patterns(Record, frozen=True):
    shapes: tuple[tuple[str, re.Pattern[str]], ...]
    key_headers: tuple[str, ...]


@cache
def load(path: Path = _STORED) -> Patterns:
    """They are kept until Liza or the library is installed anew."""
    library = find_spec("detect_secrets")
    assert library and library.origin
    installed_at = tuple(os.stat(file).st_mtime_ns for file in (__file__, library.origin))
    stored = load_cached(path, _Stored)
    if stored is None or stored.installed_at != installed_at:
        stored = _from_library(installed_at)
        with suppress(OSError):
            files.replace(path, msgspec.json.encode(stored).decode())
    shapes = tuple((kind, re.compile(pattern, flags)) for kind, pattern, flags in stored.shapes)
    return Patterns(shapes, stored.key_headers)


def _from_library(installed_at: tuple[int, ...]) -> _Stored:
    from detect_secrets.plugins.private_key import PrivateKeyDetector

    shapes = []
    for dotted in _BY_SHAPE.split():
        module, name = dotted.split(".")
        detector = getattr(import_module(f"detect_secrets.plugins.{module}"), name)
        shapes += [(detector.secret_type, pattern.pattern, pattern.flags) for pattern in detector.denylist]
    return _Stored(installed_at, tuple(shapes), tuple(header.pattern for header in PrivateKeyDetector.denylist))
