// Node's runner when a program such as borp starts it through `run()`, which loads no reporter of ours.
const nodeTest = require("node:test");
const NodeResults = require("./node_results.cjs");

module.exports = () => {
  const { run } = nodeTest;
  nodeTest.run = (...args) => {
    const stream = run(...args);
    const results = new NodeResults();
    for (const type of NodeResults.EVENTS) stream.on(type, (data) => results.add(type, data));
    stream.on("end", () => results.finish());
    return stream;
  };
  require("module").syncBuiltinESMExports();
};
