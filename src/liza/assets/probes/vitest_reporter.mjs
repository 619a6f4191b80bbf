// A reporter for Vitest, which writes each test's result.
import { createRequire } from "node:module";
import path from "node:path";
import { pathToFileURL } from "node:url";

const load = createRequire(import.meta.url);
const { Report, wanted } = load("./common.cjs");
const { launch } = load("./vitest.cjs");

function addTask(report, file, task, titles) {
  const state = task.result?.state;
  const error = task.result?.errors?.[0];
  if (task.tasks) {
    // An error of the file or the suite itself: it did not load, or a hook failed.
    if (state === "fail" && error) report.add(file, titles, "failed", error);
    for (const child of task.tasks) addTask(report, file, child, [...titles, child.name]);
  } else if (state === "pass") {
    report.add(file, titles, "passed");
  } else if (state === "fail") {
    report.add(file, titles, "failed", error);
  } else {
    report.add(file, titles, "skipped", task.mode === "todo" ? "todo" : task.result?.note);
  }
}

async function reporterClass(vitest, name) {
  const entries = ["dist/node.js", "dist/reporters.js"].map((entry) => path.join(path.dirname(launch.script), entry));
  for (const entry of entries) {
    const exported = await import(pathToFileURL(entry).href).catch(() => ({}));
    if (exported.ReportersMap?.[name]) return exported.ReportersMap[name];
  }
  const id = name === "html" ? "@vitest/ui/reporter" : name;
  const custom = await (vitest.import ? vitest.import(id) : vitest.runner.executeId(id));
  return custom.default;
}

/** Naming a reporter on the command line turned off those of the project's settings. */
async function restoreReporters(vitest) {
  const settings = (vitest.vite ?? vitest.server).config.test;
  for (const entry of [settings?.reporters ?? []].flat()) {
    const [name, options = {}] = [entry].flat();
    const isRunning = name === "default" || String(name).endsWith("vitest_reporter.mjs");
    if (isRunning) continue;
    const reporter = typeof name === "string" ? new (await reporterClass(vitest, name))(options) : name;
    await reporter.onInit?.(vitest);
    vitest.reporters.push(reporter);
  }
}

/** The wanted files may be another package's, and cannot reach a floor on coverage. */
function allowNarrowRun(config) {
  config.passWithNoTests = true;
  for (const floor of ["thresholds", "100", "lines", "functions", "branches", "statements"]) {
    delete config.coverage[floor];
  }
}

export default class {
  async onInit(vitest) {
    this.vitest = vitest;
    this.report = new Report("vitest");
    process.argv = launch.argv;
    if (wanted) allowNarrowRun(vitest.config);
    // A reporter that cannot be restored must not cost the run its results.
    if (!launch.namesReporter) await restoreReporters(vitest).catch((error) => console.error(error));
  }

  onTestRunEnd() {
    this.report.rows = [];
    for (const file of this.vitest.state.getFiles()) addTask(this.report, file.filepath, file, []);
    this.report.write();
  }

  /** Its name before Vitest 3. */
  onFinished() {
    this.onTestRunEnd();
  }
}
