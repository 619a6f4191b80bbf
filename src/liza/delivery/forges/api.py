"""Requests to a forge. `gh api` and `glab api` take the same options, and hold the login so that we never see it."""

import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from http import HTTPStatus
from typing import Any, TypeVar
from urllib.parse import urlencode

import msgspec

from liza.execution.masking import Mask
from liza.util import times
from liza.util.record import Record
from liza.util.refusal import Refusal
from liza.util.text import one_line

T = TypeVar("T")

PAGE_SIZE = 100
_TIMEOUT_SECONDS = 120
_DEFAULT_WAIT_SECONDS = 60  # After a rate limit that names no time.
_NOT_LOGGED_IN_EXIT = 4
# Each of these would mix colours or traces into the reply.
_NOISY_VARIABLES = ("GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG", "GLAB_DEBUG", "GLAB_DEBUG_HTTP")
_REPLY = re.compile(r"HTTP/\S+ (?P<status>\d{3})[^\n]*\n(?P<headers>(?:[^\r\n]+\r?\n)*)\r?\n?(?P<body>.*)", re.DOTALL)


class ForgeError(Refusal):
    def __init__(self, message: str, *, remedy: str, code: str = "forge", status: int = 0) -> None:
        super().__init__(message, remedy=remedy, code=code)
        self.status = status


class TemporaryError(ForgeError):
    """The same request may work later."""

    def __init__(self, message: str, *, remedy: str, code: str = "forge", wait_seconds: float = 0) -> None:
        super().__init__(message, remedy=remedy, code=code)
        self.wait_seconds = wait_seconds


class Response(Record, frozen=True):
    status: int
    headers: dict[str, str]  # Names in lower case.
    body: str

    @property
    def has_next_page(self) -> bool:
        return 'rel="next"' in self.headers.get("link", "") or bool(self.headers.get("x-next-page"))


class Api:
    def __init__(self, program: str, host: str, variables: Mapping[str, str]) -> None:
        self._program = program
        self._host = host
        self._variables = variables

    def get(self, path: str, shape: type[T], **query: object) -> T:
        return self.decode(self.request("GET", _with_query(path, query)), shape)

    def send(self, method: str, path: str, fields: Mapping[str, object], shape: type[T]) -> T:
        return self.decode(self.request(method, path, fields), shape)

    def pages(self, path: str, shape: type[T], **query: object) -> Iterator[T]:
        number = 1
        while True:
            response = self.request("GET", _with_query(path, {**query, "per_page": PAGE_SIZE, "page": number}))
            yield self.decode(response, shape)
            if not response.has_next_page:
                return
            number += 1

    def items(self, path: str, shape: type[list[T]], **query: object) -> list[T]:
        return [item for page in self.pages(path, shape, **query) for item in page]

    def log(self, path: str, options: Sequence[str] = ()) -> str:
        """Empty if it has expired, or is not for this user to read."""
        try:
            return self.request("GET", path, options=options).body
        except ForgeError as error:
            if error.status in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
                return ""
            raise

    def decode(self, response: Response, shape: type[T]) -> T:
        try:
            return msgspec.json.decode(response.body, type=shape)
        except msgspec.DecodeError as error:
            raise ForgeError(
                f"{self._host} gave a reply that Liza cannot read: {error}.",
                remedy=f"check that `{self._program} auth status` knows this host, and repeat the command.",
            ) from None

    def request(
        self, method: str, path: str, fields: Mapping[str, object] | None = None, options: Sequence[str] = ()
    ) -> Response:
        arguments = ["api", "--include", "--method", method, path, *options]
        if fields is not None:
            arguments += ["--header", "Content-Type: application/json", "--input", "-"]
        done = self.run(arguments, stdin="" if fields is None else json.dumps(fields))
        response = parse_response(done.stdout)
        if response is None:
            raise self._no_response(done)
        if response.status >= HTTPStatus.BAD_REQUEST:
            raise self._failure(f"{method} {path.partition('?')[0]}", response)
        return response

    def run(self, arguments: Sequence[str], stdin: str = "") -> "subprocess.CompletedProcess[str]":
        program = shutil.which(self._program)
        if program is None:
            raise ForgeError(
                f"Liza reaches {self._host} through `{self._program}`, which is not installed.",
                remedy=f"install {self._program}, then `{self._login_command}`.",
            )
        env = {name: value for name, value in os.environ.items() if name not in _NOISY_VARIABLES}
        try:
            return subprocess.run(
                [os.path.abspath(program), *arguments],
                cwd="/",  # Inside a repository, the program would choose a host from its remotes.
                env={**env, "NO_COLOR": "1", **self._variables},
                input=stdin,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise self._unreachable(f"no answer in {_TIMEOUT_SECONDS} seconds") from None

    def rate_limited(self, response: Response) -> TemporaryError:
        seconds = seconds_to_wait(response.headers, time.time())
        return TemporaryError(
            f"You have reached the rate limit of {self._host}.",
            remedy=f"repeat the command in {times.span(seconds)}. Nothing is lost.",
            code="rate_limit",
            wait_seconds=seconds,
        )

    @property
    def _login_command(self) -> str:
        return f"{self._program} auth login --hostname {self._host}"

    def _not_logged_in(self) -> ForgeError:
        return ForgeError(
            f"{self._program} is not logged in to {self._host}, or its login has lapsed.",
            remedy=f"`{self._login_command}`, then repeat the command. Nothing is lost.",
            code="forge_login",
        )

    def _unreachable(self, cause: str) -> TemporaryError:
        return TemporaryError(
            f"{self._host} cannot be reached through {self._program}: {one_line(Mask()(cause), 400)}",
            remedy="repeat the command later. Nothing is lost.",
        )

    def _no_response(self, done: "subprocess.CompletedProcess[str]") -> ForgeError:
        if done.returncode == _NOT_LOGGED_IN_EXIT or re.search(r"auth login|invalid_grant", done.stderr):
            return self._not_logged_in()
        return self._unreachable(done.stderr or f"it exited with {done.returncode}")

    def _failure(self, request: str, response: Response) -> ForgeError:
        status, said = response.status, one_line(_explanation(response.body), 400)
        is_limited = status == HTTPStatus.FORBIDDEN and "rate limit" in said.lower()
        if is_limited or status == HTTPStatus.TOO_MANY_REQUESTS:
            return self.rate_limited(response)
        if status == HTTPStatus.UNAUTHORIZED:
            return self._not_logged_in()
        if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            return self._unreachable(f"HTTP {status}, {said}")
        message = f"{self._host} refused {request} with HTTP {status}: {said}"
        if status == HTTPStatus.NOT_FOUND:
            remedy = f"check that it exists, and that your login may see it: `{self._program} auth status`."
            return ForgeError(message, remedy=remedy, code="not_found", status=status)
        return ForgeError(message, remedy="correct that, and repeat the command. Nothing is lost.", status=status)


def parse_response(printed: str) -> Response | None:
    """What `api --include` prints: a status line, headers, an empty line and the body."""
    found = _REPLY.match(printed)
    if found is None:
        return None
    pairs = (line.partition(":") for line in found["headers"].splitlines())
    headers = {name.lower(): value.strip() for name, _, value in pairs}
    return Response(int(found["status"]), headers, found["body"])


def seconds_to_wait(headers: Mapping[str, str], now: float) -> float:
    if headers.get("retry-after", "").isdigit():
        return int(headers["retry-after"])
    for prefix in ("x-ratelimit", "ratelimit"):
        reset = headers.get(f"{prefix}-reset", "")
        if headers.get(f"{prefix}-remaining") == "0" and reset.isdigit():
            return max(1, int(reset) - now)
    return _DEFAULT_WAIT_SECONDS


def _with_query(path: str, query: Mapping[str, object]) -> str:
    return f"{path}?{urlencode(query)}" if query else path


def _explanation(body: str) -> str:
    with suppress(ValueError):
        return " ".join(_messages(json.loads(body))) or body
    return body


def _messages(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _messages(item)
    elif isinstance(value, dict):
        for key in ("message", "errors", "error", "error_description", "field", "code"):
            yield from _messages(value.get(key))
