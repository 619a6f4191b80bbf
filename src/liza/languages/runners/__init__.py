"""Getting each test's result from a command that runs as it was typed.

All that we ask of a runner goes through the environment, so it also reaches one behind `make test` or `npm test`.
"""
