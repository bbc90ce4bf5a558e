// Loaded into a server. On SIGUSR2 it collects garbage and prints what is still in use.
require("node:v8").setFlagsFromString("--expose-gc");
const collect = require("node:vm").runInNewContext("gc");
let count = 0;
process.on("SIGUSR2", () => {
  collect();
  const { heapUsed, external } = process.memoryUsage();
  console.log(`live heap ${++count}: ${heapUsed + external}`);
});
