// A reporter for `node --test`, which writes each test's result once the run is over.
const { hide } = require("./common.cjs");
const NodeResults = require("./node_results.cjs");

// Under `node file.js` the tests are in this very process.
if (!process.execArgv.includes("--test")) hide();

module.exports = async function* (events) {
  const results = new NodeResults();
  for await (const { type, data } of events) results.add(type, data);
  results.finish();
};
