import { execFileSync } from "node:child_process";
import { chownSync, copyFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { query, startPostgres } from "./database.ts";
import { tempDir } from "./temp-dir.ts";
import { until } from "./until.ts";

/** A cluster that takes only TLS, with a certificate for 127.0.0.1 from the authority in `ca`. `otherCa` signed nothing. */
export async function startTlsPostgres() {
  const cwd = tempDir();
  const issue = (name: string, more = "") =>
    execFileSync(
      "openssl",
      `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${name} -keyout ${name}.key -out ${name}.crt${more}`.split(
        " ",
      ),
      { cwd, stdio: "pipe" },
    );
  issue("ca");
  issue("other");
  issue("server", " -CA ca.crt -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE");

  const { url } = await startPostgres();
  const [{ data_directory: data }] = await query(url, "show data_directory");
  const { uid, gid } = statSync(data);
  for (const file of ["server.key", "server.crt"]) {
    copyFileSync(join(cwd, file), join(data, file));
    chownSync(join(data, file), uid, gid);
  }
  await query(url, "alter system set ssl = on");
  writeFileSync(join(data, "pg_hba.conf"), "hostssl all all 127.0.0.1/32 trust\n");
  await query(url, "select pg_reload_conf()");
  await until(() => query(`${url}?sslmode=no-verify`, "select").catch(() => false));
  return { url, ca: join(cwd, "ca.crt"), otherCa: join(cwd, "other.crt") };
}
