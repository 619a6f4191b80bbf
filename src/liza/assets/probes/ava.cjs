// AVA. The probe sees the events that its workers send to the main process.
const path = require("path");
const { pathToFileURL } = require("url");
const { Report, hide, markCutShort, select, wanted } = require("./common.cjs");

const FILE_FAILURES = {
  "uncaught-exception": "uncaught exception",
  "unhandled-rejection": "unhandled rejection",
  "internal-error": "internal error",
  "missing-ava-import": "it does not import ava",
  "process-exit": "it called process.exit()",
  "worker-failed": "its worker failed",
};

function errorOf(event) {
  return event.err?.message || event.err?.originalError?.message || event.err?.formattedDetails?.[0]?.label;
}

function record(report, event) {
  const { type, testFile, title } = event;
  if (type === "test-passed") {
    report.add(testFile, [title], event.knownFailing ? "skipped" : "passed", event.knownFailing && "known to fail");
  } else if (type === "test-failed" || type === "hook-failed") {
    report.add(testFile, [title], "failed", errorOf(event));
  } else if (type === "selected-test" && (event.skip || event.todo)) {
    report.add(testFile, [title], "skipped", event.todo && "todo");
  } else if (type === "timeout") {
    for (const [file, titles] of event.pendingTests ?? []) {
      for (const pending of titles) report.add(file, [pending], "failed", "timed out");
    }
  } else if (type in FILE_FAILURES && testFile && !report.hasFailed(testFile)) {
    report.add(testFile, [], "failed", errorOf(event) || FILE_FAILURES[type]);
  }
}

function patch(Api, RunStatus, globs) {
  const report = new Report("ava");
  const { emitStateChange } = RunStatus.prototype;
  RunStatus.prototype.emitStateChange = function (event) {
    const result = emitStateChange.call(this, event);
    record(report, event);
    return result;
  };

  const { run } = Api.prototype;
  Api.prototype.run = async function (request = {}) {
    let files = request.files;
    if (wanted) {
      const all = await globs.findTests({ cwd: this.options.projectDir, ...this.options.globs });
      const selected = select(all);
      if (!selected.length) {
        report.write();
        process.exit(0); // The wanted files are another package's, or another tool's.
      }
      if (selected.length < all.length) files = selected;
    }
    const status = await run.call(this, { ...request, files });
    if (this.options.failFast && report.rows.some(([, outcome]) => outcome === "failed")) markCutShort("ava");
    report.write();
    return status;
  };
}

module.exports = (script) => {
  hide();
  const root = path.dirname(script).replace(/\/entrypoints$/, "");
  const files = ["api.js", "run-status.js", "globs.js"].map((name) => path.join(root, "lib", name));
  if (require(path.join(root, "package.json")).type !== "module") return patch(...files.map(require));
  // AVA imports these only after it has read its settings, and so after us.
  const imports = files.map((file) => import(pathToFileURL(file).href));
  Promise.all(imports).then(([api, status, globs]) => patch(api.default, status.default, globs));
};
