"""A pytest plugin that reports each test's result. `sitecustomize.py` installs it."""

import os
import sys

import sitecustomize as probe

NO_TESTS = 5


def install(module):
    get_config = module.get_config
    # These must come before the project's own hooks, and before those of xdist and junitxml.
    for plugin in (Plugin, ForkingPlugin):
        for hook in (plugin.pytest_load_initial_conftests, plugin.pytest_configure, plugin.pytest_sessionstart):
            module.hookimpl(tryfirst=True)(hook)
    for hook in (ForkingPlugin.pytest_runtestloop, ForkingPlugin.pytest_runtest_call):
        module.hookimpl(tryfirst=True)(hook)

    def get_config_with_plugin(*args, **options):
        config = get_config(*args, **options)
        if not probe.State.in_tests:
            config.pluginmanager.register(ForkingPlugin(config) if probe.SERVER else Plugin(config))
        return config

    module.get_config = get_config_with_plugin


class Plugin:
    def __init__(self, config):
        self.config = config
        self.names = {}  # By node id.
        self.cases = []

    def pytest_load_initial_conftests(self):
        """Pytest has read its options, and has not yet run any of the project's code."""
        probe.State.in_tests = True
        probe.set_hidden(True)
        self.config.add_cleanup(self.leave)

    def leave(self):
        probe.State.in_tests = False
        probe.set_hidden(False)

    def pytest_configure(self):
        option = self.config.option
        option.maxfail = 0  # A failure of the base would hide every test after it.
        option.continue_on_collection_errors = True
        if probe.within(str(getattr(option, "xmlpath", "")), probe.HERE):
            option.xmlpath = None  # That report is for when this plugin cannot be loaded.

    def pytest_sessionstart(self):
        coverage = self.config.pluginmanager.getplugin("_cov")
        if coverage and probe.ONLY is not None:
            coverage.options.cov_fail_under = 0  # A part of the suite cannot reach it.
        workers = sys.modules.get("xdist.workermanage")
        if workers and self.config.pluginmanager.hasplugin("dsession"):
            manager = workers.NodeManager
            manager.setup_node = probe.variables(hidden=False)(manager.setup_node)

    def pytest_collection_modifyitems(self, items):
        if probe.ONLY is not None:
            items[:] = [item for item in items if probe.is_wanted(self.name_of(item.nodeid).partition("::")[0])]

    def pytest_collectreport(self, report):
        if not report.passed:
            self.add(report)

    def pytest_runtest_logstart(self, nodeid):
        """The test may have replaced `os.path` by the time that a subtest ends."""
        self.names[nodeid] = self.name_of(nodeid)

    def pytest_runtest_logreport(self, report):
        if hasattr(report, "context"):
            self.add_subtest(report)
        elif not report.passed or report.when == "call":
            self.add(report)

    def pytest_sessionfinish(self, session):
        if hasattr(self.config, "workerinput"):
            return  # An xdist worker sends its results to the first process.
        probe.write_report("pytest", self.cases)
        if probe.ONLY is not None and session.exitstatus == NO_TESTS:
            session.exitstatus = 0  # The files that are wanted may be those of the next pytest in a chain.

    def add(self, report):
        outcome, reason = result_of(report)
        self.cases.append(probe.Case(self.name_of(report.nodeid), outcome, reason, ""))

    def add_subtest(self, report):
        outcome, reason = result_of(report)
        if outcome != "skipped":
            name = self.name_of(report.nodeid)
            self.cases.append(probe.Case(name, outcome, reason, probe.label_of(report.context)))

    def name_of(self, nodeid):
        """Pytest's own begins at its root folder, which need not be the repository's."""
        if nodeid in self.names:
            return self.names[nodeid]
        file, separator, rest = nodeid.partition("::")
        root = getattr(self.config, "rootpath", None) or self.config.rootdir
        path = os.path.join(str(root), file)
        if os.path.exists(path):
            file = probe.relative(path)
        return file + separator + rest


class ForkingPlugin(Plugin):
    """Waits once the tests are collected, and runs those that Liza asks for in a fork."""

    def pytest_load_initial_conftests(self):
        super().pytest_load_initial_conftests()
        self.config.known_args_namespace.cov_source = []

    def pytest_configure(self):
        super().pytest_configure()
        option = self.config.option
        option.dist, option.tx, option.cov_source = "no", [], []
        option.tbstyle = "native"  # The others read and parse the source of each frame.
        option.basetemp = os.path.join(probe.HERE, "tmp")

    def pytest_runtestloop(self, session):
        probe.serve_forks([(self.name_of(item.nodeid), item) for item in session.items], self.run)

    def run(self, items, reporter):
        self.reporter = reporter
        for position, item in enumerate(items):
            self.cases = []
            reporter.start(position)
            following = items[position + 1] if position + 1 < len(items) else None
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            reporter.finish(*probe.outcome_and_reason(self.cases))
            if reporter.should_stop:
                item.session._setupstate.teardown_exact(None)  # The fixtures that later tests would have shared.
                return

    def pytest_runtest_call(self):
        self.reporter.end_of_setup()


def result_of(report):
    if report.failed:
        return "failed", failure_of(report)
    if hasattr(report, "wasxfail"):  # Even if it passed, since it can no longer fail the run.
        return "skipped", f"expected to fail: {report.wasxfail}".rstrip(": ")
    if report.skipped:
        reason = report.longrepr[-1] if isinstance(report.longrepr, (tuple, list)) else report.longrepr
        return "skipped", str(reason).replace("Skipped: ", "", 1)
    return "passed", ""


def failure_of(report):
    crash = getattr(report.longrepr, "reprcrash", None)
    lines = str(report.longrepr).strip().splitlines()
    errors = [line[1:].strip() for line in lines if line.startswith("E ")]
    if crash:
        lines = crash.message.strip().splitlines()[:1]
    elif errors:
        lines = errors
    return lines[-1] if lines else ""
