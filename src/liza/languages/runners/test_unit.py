"""Ruby's test-unit."""

from liza.languages.runners.ruby_probe import RubyRunner


class TestUnit(RubyRunner):
    name = "test-unit"
