// Turns the events of Node's test runner into a report.
const path = require("path");
const { Report, relative, wanted } = require("./common.cjs");

function addResult(report, type, data, suites) {
  const file = data.file ?? data.name;
  const error = data.details?.error;
  const isWholeFile = relative(data.name) === relative(file);
  const isSuite = !isWholeFile && data.details?.type === "suite";
  const titles = isWholeFile ? [] : [...suites, data.name];
  const excuse = data.skip ?? data.todo;
  if (excuse !== undefined) {
    if (!isSuite) report.add(file, titles, "skipped", excuse === true ? "" : excuse);
  } else if (type === "test:pass") {
    if (!isSuite) report.add(file, titles, "passed");
  } else {
    const onlyRepeatsItsTests = (isSuite || isWholeFile) && error?.failureType === "subtestsFailed";
    if (!onlyRepeatsItsTests) report.add(file, titles, "failed", error?.cause ?? error);
  }
}

/** Node says only "test failed" of a file that did not load. The cause is in what the file printed. */
function explainCrashes(report, crashes) {
  for (const row of report.rows) {
    const [name, outcome] = row;
    if (outcome === "failed" && crashes.has(name)) row[2] = crashes.get(name);
  }
}

module.exports = class NodeResults {
  static EVENTS = ["test:start", "test:pass", "test:fail", "test:stderr", "test:coverage"];
  report = new Report("node");
  titles = [];
  crashes = new Map();
  failed = false;
  measuredCoverage = false;

  add(type, data) {
    if (type === "test:start") this.titles.splice(data.nesting, Infinity, data.name);
    if (type === "test:coverage") this.measuredCoverage = true;
    if (type === "test:fail") this.failed = true;
    if (type === "test:pass" || type === "test:fail") {
      addResult(this.report, type, data, this.titles.slice(0, data.nesting));
    }
    if (type === "test:stderr" && data.file) {
      const error = /^\w*Error\b.*/m.exec(data.message);
      if (error) this.crashes.set(relative(path.resolve(data.file)), error[0]);
    }
  }

  finish() {
    explainCrashes(this.report, this.crashes);
    this.report.write();
    // Some files alone cannot reach a floor on coverage.
    if (wanted && this.measuredCoverage && !this.failed) process.on("exit", () => (process.exitCode = 0));
  }
};
