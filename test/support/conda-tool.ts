import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { root } from "./docs.ts";

/** The folder of a conda-forge package's programs. Only slow tests need these, so the first use installs them. */
export async function condaTool(name: string, spec = name): Promise<string> {
  await promisify(execFile)("sh", [join(root, "scripts/conda-tool.sh"), name, spec]);
  return join(root, ".tools", name, "bin");
}
