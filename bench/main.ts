import { cpus, totalmem } from "node:os";
import { customers, definitions } from "./customers.ts";
import { capacity, parked } from "./footprint.ts";
import { adapters } from "./front-ends.ts";
import { burst, deltas, takeover, turns, waking } from "./latency.ts";
import { neighbours } from "./neighbours.ts";
import { packages } from "./packages.ts";
import { allowances, replay } from "./policy.ts";
import { profile } from "./profile.ts";
import { reload } from "./reload.ts";
import { closeAll } from "./rig.ts";
import { growth } from "./scale.ts";
import { throughput } from "./throughput.ts";

const parts = {
  turns,
  customers,
  definitions,
  profile,
  burst,
  waking,
  deltas,
  capacity,
  parked,
  growth,
  takeover,
  neighbours,
  allowances,
  replay,
  adapters,
  packages,
  reload,
  throughput,
};
const wanted = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(parts);

console.log(
  `${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}; the model is scripted`,
);
for (const name of wanted) {
  if (!parts[name]) throw new Error(`There is no part "${name}". Use: ${Object.keys(parts).join(", ")}.`);
  console.log(`\n## ${name}`);
  await parts[name]().finally(closeAll);
}
process.exit(0);
