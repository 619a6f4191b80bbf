"""Which files hold secrets, to judge by their names."""

import os
import re

from liza.hooks.actions import Action, is_within

_SECRET = re.compile(
    r"(^|/)(\.env([.*][^/]*)?|[^/]+\.(env|key|p12|pfx)|[^/]*(key|priv)[^/]*\.pem|id_(rsa|dsa|ecdsa|ed25519)|\.ssh/[^/]+"
    r"|\.netrc|\.pgpass|\.pypirc|\.git-credentials|\.?credentials\.json|\.aws/credentials|\.kube/config"
    r"|\.docker/config\.json|(\.codex|opencode)/auth\.json|oauth_creds\.json|gh/hosts\.yml)$"
)
_PUBLIC = re.compile(
    r"[./](example|sample|template|dist|defaults|d\.ts)(\.env)?$|\.env\.(test|testing|ci|schema)$|(^|[./])test\.env$"
    r"|\.pub$|\bpub(lic)?[_.-]?(key)?\.(pem|key)$|\.ssh/(config|known_hosts)$"
)
_TEST_DATA = re.compile(r"/(fixtures|__fixtures__|testdata)/")


def is_secret(path: str, action: Action, root: str) -> bool:
    """By the name that the agent used, or by the file that it leads to."""
    target = action.resolve(path)
    is_test_data = is_within(target, root) and _TEST_DATA.search(target.removeprefix(root))
    if is_test_data or os.path.isdir(target):  # Such as a virtual environment named `.env`.
        return False
    return any(_SECRET.search(name) and not _PUBLIC.search(name) for name in (path, target))
