// Vitest. Its tests run in workers, which have arguments of their own, so the probe can be named on its command line.
const path = require("path");
const { hide, wanted } = require("./common.cjs");

const RUNS_NO_TESTS = ["bench", "init", "list", "--version", "-v", "--help", "-h"];
const WATCH_FLAG = /^(--watch(=true)?|-w|--ui)$/;

function withoutWatching(args) {
  const kept = args.filter((argument) => !WATCH_FLAG.test(argument));
  if (kept[0] === "watch" || kept[0] === "dev") kept[0] = "run";
  const runsOnce = kept[0] === "run" || kept.includes("--run");
  return runsOnce ? kept : [...kept, "--run"];
}

module.exports = (script) => {
  hide();
  const [node, program, ...typed] = process.argv;
  if (RUNS_NO_TESTS.includes(typed[0])) return;
  const namesReporter = typed.some((argument) => /^--reporter(=|$)/.test(argument));
  module.exports.launch = { script, argv: process.argv, namesReporter };
  const ours = [`--reporter=${path.join(__dirname, "vitest_reporter.mjs")}`, ...(wanted ?? [])];
  if (!namesReporter) ours.unshift("--reporter=default");
  // `pnpm test -- x` and the like leave a `--`, after which no option is read.
  const end = typed.includes("--") ? typed.indexOf("--") : typed.length;
  process.argv = [node, program, ...withoutWatching(typed.slice(0, end)), ...ours, ...typed.slice(end)];
};
