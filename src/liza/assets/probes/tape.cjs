// tape. Its TAP names no files, so the probe notes where each test is declared.
const { Report, checkout, hide, wanted } = require("./common.cjs");

/** The file whose top level is running, though a helper may be what calls tape. */
function declaringFile() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Error.prepareStackTrace = (error, frames) => frames.map((frame) => frame.getFileName() ?? "");
  Error.stackTraceLimit = 50;
  const callers = new Error().stack;
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  let found;
  for (const caller of callers) {
    const file = caller.startsWith("file:") ? require("url").fileURLToPath(caller) : caller;
    if (found && file.startsWith("node:internal/modules")) break;
    if (file.startsWith(`${checkout}/`) && !file.includes("/node_modules/")) found = file;
  }
  return found ?? process.argv[1];
}

function addResult(report, { test, file, titles, failure }, crash) {
  if (failure) {
    report.add(file, titles, "failed", failure);
  } else if (test._skip || test._todo) {
    report.add(file, titles, "skipped", typeof test._skip === "string" ? test._skip : test._todo && "todo");
  } else if (test.ended) {
    report.add(file, titles, "passed");
  } else {
    report.add(file, titles, "failed", crash ?? "it did not end");
  }
}

module.exports = ({ exports: Results }) => {
  hide();
  const report = new Report("tape");
  const started = [];
  let outer; // A test may make a harness of its own, whose results are not the project's.
  let crash;

  function watch(test, file, titles) {
    const entry = { test, file, titles };
    test.once("prerun", () => started.push(entry));
    test.on("test", (subtest) => watch(subtest, file, [...titles, subtest.name]));
    test.on("result", (result) => {
      const failed = typeof result !== "string" && !result.ok && !result.todo;
      if (failed) entry.failure ??= result.name || "failed";
    });
  }

  const { push } = Results.prototype;
  Results.prototype.push = function (test) {
    outer ??= this;
    if (this === outer) {
      const file = declaringFile();
      if (!wanted || wanted.includes(file)) {
        watch(test, file, [test.name]);
      } else {
        test._skip = true;
      }
    }
    return push.call(this, test);
  };

  process.on("uncaughtExceptionMonitor", (error) => (crash = error));
  process.on("exit", () => {
    if (!outer || (crash && !started.length)) return; // No test ran, and the exit code says why.
    for (const entry of started) addResult(report, entry, crash);
    report.write();
  });
};
