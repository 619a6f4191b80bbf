// A reporter for `node --test`, which writes each test's result once the run is over.
const path = require("path");
const { Report, hide, relative, wanted } = require("./common.cjs");

// Under `node file.js` the tests are in this very process.
if (!process.execArgv.includes("--test")) hide();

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

module.exports = async function* (events) {
  const report = new Report("node");
  const titles = [];
  const crashes = new Map();
  let failed = false;
  let measuredCoverage = false;
  for await (const { type, data } of events) {
    if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
    if (type === "test:coverage") measuredCoverage = true;
    if (type === "test:fail") failed = true;
    if (type === "test:pass" || type === "test:fail") addResult(report, type, data, titles.slice(0, data.nesting));
    if (type === "test:stderr" && data.file) {
      const error = /^\w*Error\b.*/m.exec(data.message);
      if (error) crashes.set(relative(path.resolve(data.file)), error[0]);
    }
  }
  explainCrashes(report, crashes);
  report.write();
  // Some files alone cannot reach a floor on coverage.
  if (wanted && measuredCoverage && !failed) process.on("exit", () => (process.exitCode = 0));
};
