// Loaded by each Node that a check starts, until one proves to be a test runner. That runner's probe then takes
// Liza's options out of the environment, so its workers, its tests and what they start run as they do without Liza.
const fs = require("fs");
const Module = require("module");
const path = require("path");
const { hide, onSpawn, patches, shims, wanted } = require("./common.cjs");
const { proof } = require("./request.json");

// Probes that start with the program, by the path of its script.
const BY_SCRIPT = [
  [/\/vitest\/vitest\.mjs$/, "./vitest.cjs"],
  [/\/ava\/(entrypoints\/)?cli\.m?js$/, "./ava.cjs"],
  [/\/tap\/(bin\/run\.js|dist\/esm\/run\.mjs)$/, "./tap.cjs"],
  [/\/borp\/borp\.js$/, "./node_run.cjs"],
];
// Probes that start when a module has loaded, so that they also find a runner inside react-scripts or grunt.
const BY_MODULE = [
  [/\/@jest\/core\/build\/(jest|index)\.js$/, "./jest.cjs"],
  [/\/mocha\/lib\/mocha\.c?js$/, "./mocha.cjs"],
  [/\/tape\/lib\/results\.js$/, "./tape.cjs"],
  [/\/(c8\/lib\/commands\/check-coverage|nyc\/index)\.js$/, "./coverage_floor.cjs"],
];
// They would refuse instrumented code, and so keep the tests after them from running.
const LINTERS = /\/node_modules\/(xo|eslint|prettier|(semi|ts-)?standard|jshint|oxlint|oxfmt|tsd|@biomejs\/biome)\//;

function realScript() {
  try {
    return fs.realpathSync(process.argv[1]);
  } catch {
    return ""; // As in `node -e`.
  }
}

/** Whether it is a script of the project's own that starts Node's runner through `run()`. */
function callsNodeRunner(script) {
  if (script.includes("/node_modules/") || !/\.[cm]?[jt]s$/.test(script)) return false;
  return /\brun\b[^;\n]*["']node:test["']/.test(fs.readFileSync(script, "utf8"));
}

/** `node --test` gives each file a process. */
function startTestFile() {
  if (wanted && !wanted.includes(path.resolve(process.argv[1] ?? ""))) process.exit(0);
  hide();
  // Node 24 hands its NODE_OPTIONS on as arguments too.
  process.execArgv = process.execArgv.filter((argument) => !argument.includes(__dirname));
}

function watchModules() {
  const load = Module.prototype.load;
  function watchedLoad(file) {
    const result = load.apply(this, arguments);
    const match = BY_MODULE.find(([pattern]) => pattern.test(file));
    if (match) require(match[1])(this);
    return result;
  }
  Module.prototype.load = watchedLoad;
  patches.push(() => {
    if (Module.prototype.load === watchedLoad) Module.prototype.load = load;
  });
}

/** Yarn puts a `node` of its own before ours. */
function keepShimsFirst() {
  onSpawn((args, env) => {
    if (env.PATH?.includes(shims) && !env.PATH.startsWith(shims)) env.PATH = `${shims}:${env.PATH}`;
  });
}

function isLinter(script) {
  return LINTERS.test(script) || (/\/(vue-)?tsc(\.js)?$/.test(script) && process.argv.includes("--noEmit"));
}

function start() {
  if (proof) globalThis[Symbol.for("liza.fs")] = fs; // For a module that can neither require nor import it.
  if (process.env.NODE_TEST_CONTEXT) return startTestFile();
  const script = realScript();
  if (proof && isLinter(script)) process.exit(0);
  const match = BY_SCRIPT.find(([pattern]) => pattern.test(script));
  if (match) return require(match[1])(script);
  if (callsNodeRunner(script)) return require("./node_run.cjs")();
  watchModules();
  if (process.env.PATH?.includes(shims)) keepShimsFirst();
}

if (require("worker_threads").isMainThread) start();
