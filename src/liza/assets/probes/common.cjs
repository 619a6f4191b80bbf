// What the probes of the JavaScript runners share.
const { writeFileSync, readFileSync } = require("fs"); // Taken now, since tests may replace them.
const path = require("path");
const { checkout, only } = require("./request.json");

const TYPE_TEST = /[.-]d\.[cm]?tsx?$|(^|\/)test-d\//;
const SCRIPT = /\.([cm]?[jt]sx?|coffee)$/;
const stringify = JSON.stringify;
const ourOptions = readFileSync(path.join(__dirname, "options.txt"), "utf8");
const shims = path.join(__dirname, "node_shims");

/** The absolute paths of the test files to run, or undefined for all. */
const wanted = only ? only.map((file) => path.join(checkout, file)) : undefined;

/** How to undo each patch that was only there to find the runner. */
const patches = [];

/** Take out of an environment what Liza put in, so that neither tests nor the programs that they start see it. */
function hide(env = process.env) {
  while (patches.length) patches.pop()();
  if (env.NODE_OPTIONS?.includes(ourOptions)) {
    env.NODE_OPTIONS = env.NODE_OPTIONS.replace(ourOptions, "").trim();
    if (!env.NODE_OPTIONS) delete env.NODE_OPTIONS;
  }
  if (env.PATH) {
    const folders = env.PATH.split(":");
    env.PATH = folders.filter((folder) => folder !== shims).join(":");
  }
}

/** Those of a runner's files to run. All, if a wanted file may be reached through them: required by one, or compiled. */
function select(files) {
  if (!wanted) return files;
  const known = new Set(files.map((file) => path.resolve(file)));
  const runnable = wanted.filter((file) => SCRIPT.test(file) && !TYPE_TEST.test(file));
  const here = runnable.filter((file) => file.startsWith(`${process.cwd()}/`));
  if (here.some((file) => !known.has(file))) return files;
  return files.filter((file) => wanted.includes(path.resolve(file)));
}

/** Let `change` edit the arguments and the variables of each program that this one starts, and then see the child. */
function onSpawn(change) {
  const { ChildProcess } = require("child_process");
  const spawn = ChildProcess.prototype.spawn;
  ChildProcess.prototype.spawn = function (options) {
    const pairs = options.envPairs.map((pair) => pair.split(/=(.*)/s, 2));
    const env = Object.fromEntries(pairs);
    const started = change(options.args, env);
    options.envPairs = Object.entries(env).map(([name, value]) => `${name}=${value}`);
    const result = spawn.call(this, options);
    started?.(this);
    return result;
  };
}

function firstLine(error) {
  const text = String(error?.message || error || "").replace(/\x1b\[[\d;]*m/g, "");
  const lines = text.split("\n").map((line) => line.trim());
  const [first = "", ...rest] = lines.filter(Boolean);
  // "Expected values to be strictly equal:" says little without the line after it.
  return first.endsWith(":") && rest.length ? `${first} ${rest[0]}` : first;
}

function relative(file) {
  return path.relative(checkout, file.startsWith("file:") ? require("url").fileURLToPath(file) : file);
}

class Report {
  constructor(runner) {
    this.path = path.join(__dirname, `${runner}-${Date.now()}-${require("crypto").randomUUID()}.json`);
    this.rows = [];
  }

  /** With no titles, the result is that of the file as a whole. */
  add(file, titles, outcome, reason) {
    const name = [relative(file), ...titles.filter(Boolean)].join("::");
    this.rows.push([name, outcome, firstLine(reason)]);
  }

  hasFailed(file) {
    return this.rows.some(([name, outcome]) => name === relative(file) && outcome === "failed");
  }

  write() {
    writeFileSync(this.path, stringify(this.rows));
  }
}

/** Say that a runner gave up at a failure. */
function markCutShort(runner) {
  writeFileSync(path.join(__dirname, `${runner}.cut`), "");
}

module.exports = { Report, checkout, hide, markCutShort, onSpawn, patches, relative, select, shims, wanted };
