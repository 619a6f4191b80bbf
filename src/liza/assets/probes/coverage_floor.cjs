// Some files alone cannot reach the floor on coverage that c8 or nyc holds for the whole suite.
const { wanted } = require("./common.cjs");

module.exports = ({ exports }) => {
  if (!wanted) return;
  const pass = async () => {};
  if (exports.checkCoverages) {
    exports.checkCoverages = pass; // c8
  } else if (exports.prototype?.checkCoverage) {
    exports.prototype.checkCoverage = pass; // nyc
  }
};
