"""Minitest, with its spec style and the tests of Rails."""

import re

from liza.languages.runners.ruby_probe import RubyRunner


class Minitest(RubyRunner):
    name = "minitest"
    named_in = re.compile(r"\brails test(\s|$)")
