// node-tap. It starts a process for each file, and the probe keeps a copy of the TAP that each one prints.
const fs = require("fs");
const path = require("path");
const { checkout, hide, onSpawn, relative, wanted } = require("./common.cjs");

const SKIP = 'console.log("TAP version 13\\n1..0 # SKIP not among the files to run")';

function isProjectFile(file) {
  const isOurs = file.startsWith(`${checkout}/`) && !file.includes("/node_modules/");
  return isOurs && fs.existsSync(file) && fs.statSync(file).isFile();
}

/** A listener of our own would start the stream before tap is ready for it. */
function copyOf(stream) {
  const chunks = [];
  const emit = stream.emit;
  stream.emit = function (event, chunk) {
    if (event === "data") chunks.push(Buffer.from(chunk));
    return emit.apply(this, arguments);
  };
  return chunks;
}

function record(file, child) {
  const output = copyOf(child.stdout);
  child.on("close", (code) => {
    const report = { file: relative(file), output: Buffer.concat(output).toString(), ok: code === 0 };
    fs.writeFileSync(path.join(__dirname, `tap-${Date.now()}-${child.pid}.json`), JSON.stringify(report));
  });
}

module.exports = (script) => {
  // Before version 18 tap starts itself again under nyc, so only its tests can do without the probe.
  if (script.endsWith(".mjs")) hide();
  if (wanted) {
    // Some files alone cannot reach a floor on coverage. Before version 18 that is nyc's.
    process.env.TAP_ALLOW_INCOMPLETE_COVERAGE = "1";
    process.env.TAP_ALLOW_EMPTY_COVERAGE = "1";
  }
  onSpawn((args, env) => {
    if (env.TAP_CHILD_ID === undefined) return undefined;
    hide(env);
    const paths = args.slice(1).map((argument) => path.resolve(argument));
    const file = paths.filter(isProjectFile).pop();
    if (!file) return undefined;
    if (!wanted || wanted.includes(file)) return (child) => record(file, child);
    if (args[0] === process.execPath) args.splice(1, Infinity, "-e", SKIP);
    return undefined;
  });
};
