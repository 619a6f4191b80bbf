// Jest. The probe wraps `runCLI` of @jest/core, which takes the parsed options and returns the results.
const { Report, hide, wanted } = require("./common.cjs");

const OUTCOMES = { passed: "passed", failed: "failed" };

function narrow(SearchSource) {
  const getTestPaths = SearchSource.prototype.getTestPaths;
  SearchSource.prototype.getTestPaths = async function (...args) {
    const found = await getTestPaths.apply(this, args);
    return { ...found, tests: found.tests.filter((test) => wanted.includes(test.path)) };
  };
}

function addFile(report, file) {
  for (const test of file.testResults) {
    const reason = test.status === "todo" ? "todo" : test.failureMessages?.[0];
    report.add(file.testFilePath, [...test.ancestorTitles, test.title], OUTCOMES[test.status] ?? "skipped", reason);
  }
  const failed = file.testExecError || file.failureMessage;
  if (failed && !file.testResults.some((test) => test.status === "failed")) {
    report.add(file.testFilePath, [], "failed", file.testExecError?.message || file.failureMessage);
  }
}

module.exports = (loaded) => {
  const core = loaded.exports;
  if (!core.runCLI) return;
  if (wanted) narrow(core.SearchSource);

  async function runCLI(given, projects) {
    hide();
    // Jest leaves without its results when it bails.
    const options = { ...given, watch: false, watchAll: false, bail: 0 };
    // The wanted files may be another package's, and cannot reach a floor on coverage.
    if (wanted) Object.assign(options, { passWithNoTests: true, coverage: false, collectCoverage: false });
    const finished = await core.runCLI(options, projects);
    const report = new Report("jest");
    for (const file of finished.results.testResults) addFile(report, file);
    report.write();
    return finished;
  }

  // Its exports cannot be assigned to.
  loaded.exports = Object.defineProperty({ ...core, runCLI }, "__esModule", { value: true });
};
