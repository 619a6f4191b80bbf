// Mocha. The probe listens to the runner's events, beside whichever reporter the project has.
const path = require("path");
const { Report, hide, markCutShort, select, wanted } = require("./common.cjs");
const request = require("./request.json");

/** A suite inherits no file, and in parallel mode a hook has none. */
function fileOf(test) {
  return test.file ?? test.ctx?.currentTest?.file ?? test.parent?.file ?? "package.json";
}

function titlesOf(test) {
  return test.titlePath ? test.titlePath() : [test.fullTitle()];
}

/** Every file is loaded, since one may hold hooks or globals for the others. Only the tests of the rest are dropped. */
function narrow(mocha) {
  const selected = select(mocha.files);
  if (selected.length === mocha.files.length) return;
  if (mocha.options.parallel) {
    mocha.files = selected;
    return;
  }
  const files = new Set(selected.map((file) => path.resolve(file)));
  const isSelected = (child) => !child.file || files.has(path.resolve(child.file));
  mocha.suite.suites = mocha.suite.suites.filter(isSelected);
  mocha.suite.tests = mocha.suite.tests.filter(isSelected);
  mocha.options.failZero = false;
}

function listen(mocha, runner, report) {
  runner.on("pass", (test) => report.add(fileOf(test), titlesOf(test), "passed"));
  runner.on("pending", (test) => report.add(fileOf(test), titlesOf(test), "skipped"));
  runner.on("fail", (test, error) => {
    report.add(fileOf(test), titlesOf(test), "failed", error);
    if (mocha.suite.bail()) markCutShort("mocha");
    report.write(); // The process may not live to the end.
  });
  runner.on("end", () => report.write());
}

module.exports = ({ exports }) => {
  const Mocha = exports.default ?? exports;
  const { loadFiles, loadFilesAsync, run } = Mocha.prototype;
  const report = new Report("mocha");
  let outer; // A test may make a Mocha of its own, whose results are not the project's.
  let loading;
  let hasRun = false;

  function start(mocha) {
    if (outer) return;
    outer = mocha;
    hide();
    if (request.stop_at_failure) mocha.bail(true);
    mocha.suite.on("pre-require", (context, file) => (loading = file));
    mocha.suite.on("post-require", () => (loading = undefined));
  }

  /** Mocha runs nothing once a file has failed to load. */
  function reportLoadError(mocha, error) {
    if (mocha !== outer || !loading) return;
    report.add(loading, [], "failed", error);
    report.write();
    markCutShort("mocha");
  }

  Mocha.prototype.loadFiles = function (...args) {
    start(this);
    try {
      loadFiles.apply(this, args);
    } catch (error) {
      reportLoadError(this, error);
      throw error;
    }
    if (wanted && this === outer) narrow(this);
  };

  if (loadFilesAsync) {
    Mocha.prototype.loadFilesAsync = async function (...args) {
      start(this);
      try {
        await loadFilesAsync.apply(this, args);
      } catch (error) {
        reportLoadError(this, error);
        throw error;
      }
      if (wanted && this === outer) narrow(this);
    };
  }

  Mocha.prototype.run = function (...args) {
    start(this);
    if (this !== outer || hasRun) return run.apply(this, args);
    hasRun = true;
    if (wanted && this.options.parallel) narrow(this);
    const runner = run.apply(this, args);
    listen(this, runner, report);
    return runner;
  };
};
