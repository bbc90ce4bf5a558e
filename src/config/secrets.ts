import { z } from "zod";
import { parseHostPattern } from "../net/hosts.ts";
import type { Customer } from "./define.ts";
import { expected, type Keys, oneOf, orFunction, section, text } from "./fields.ts";

export const MAX_SECRETS = 50;
const MAX_VALUE_BYTES = 8192;

type SecretFunction = (customer: Customer) => string | undefined | Promise<string | undefined>;

interface SecretConfig {
  /** A function runs for each request to one of `hosts`. If it gives undefined, the placeholder is sent as it is. */
  value: string | SecretFunction;
  /** Patterns as in `network`, which must allow them too. */
  hosts: readonly string[];
  /** Where in a request the placeholder is replaced. Default: `["header"]`. */
  in?: readonly ("header" | "body")[];
}

/** By the name of the shell's variable, which holds a placeholder. */
export type SecretsConfig = Record<string, SecretConfig>;

/** What the shell, the loader and common programs take orders from, and what Tenantry sets. */
const STEERING = new RegExp(
  `^(${[
    "_|PATH|HOME|USER|LOGNAME|LANG|LANGUAGE|LC_.*|TZ|TERM|TMPDIR|TMP|TEMP|XDG_.*|EDITOR|VISUAL|PAGER",
    "BASH.*|ENV|IFS|PS[0-4]|PROMPT_COMMAND|SHELL|SHELLOPTS|SHLVL|CDPATH|GLOBIGNORE|POSIXLY_CORRECT|FUNCNEST|TMOUT",
    "PWD|OLDPWD|UID|EUID|PPID|GROUPS|RANDOM|SRANDOM|SECONDS|LINENO|OPTIND|HISTCMD|EPOCHSECONDS|EPOCHREALTIME",
    "FUNCNAME|DIRSTACK|PIPESTATUS|GLIBC_TUNABLES|GCONV_PATH|LOCPATH",
    "NODE_(OPTIONS|PATH|EXTRA_CA_CERTS|TLS_.*)|PYTHON[A-Z]*|PERL5.*|RUBYOPT|RUBYLIB|JAVA_TOOL_OPTIONS",
    "GIT_(CONFIG|SSL|SSH|EXEC).*|.*_[Pp][Rr][Oo][Xx][Yy]|SSL_CERT_.*|OPENSSL_.*|.*_(CA_BUNDLE|CAINFO)|(PIP|DENO)_CERT|.*WGETRC",
    // Keys under these prefixes are common, and no setting's name ends as theirs do.
    "(ANTHROPIC|CLAUDE|LD_).*(?<!_KEY|_TOKEN|_SECRET)",
  ].join("|")})$`,
);

export const secretName = text("a variable's name")
  .trim()
  .regex(
    /^[A-Za-z_]\w{0,254}$/,
    'is not a variable\'s name. Use up to 255 of A-Z, a-z, 0-9 and "_", with no digit first.',
  )
  .refine((name) => !STEERING.test(name), "is a name that steers the shell or its programs. Choose another.");

/** A file's last line break, or its byte-order mark, is no part of it. */
export const secretValue = text("the secret as text")
  .trim()
  .min(1, "is blank. Give the secret.")
  .refine((value) => Buffer.byteLength(value) <= MAX_VALUE_BYTES, `is over the limit of ${MAX_VALUE_BYTES} bytes.`)
  .refine((value) => value.isWellFormed() && !value.includes("\0"), "is not text. Give it in base64.");

const HOSTS = 'a list of the hosts that may be sent it, such as ["api.example.com"]';
const PLACES = '["header"], ["body"] or both';

const secret = section("an object with value and hosts", {
  value: orFunction<SecretFunction, string>(secretValue),
  hosts: z
    .array(text("a host").trim().refine(parseHostPattern, "is not a host. Give it with no scheme or path."), {
      error: expected(HOSTS),
    })
    .min(1, `is empty. Give ${HOSTS}.`),
  in: z
    .array(oneOf(["header", "body"]), { error: expected(PLACES) })
    .min(1, `is empty. Give ${PLACES}.`)
    .default(["header"]),
} satisfies Keys<SecretConfig>);

export const secrets = z
  .record(secretName, secret, {
    error: (issue) =>
      issue.code === "invalid_key" ? issue.issues[0]?.message : expected("an object, by variable name")(issue),
  })
  .refine((all) => Object.keys(all).length <= MAX_SECRETS, `has over ${MAX_SECRETS} secrets. Remove some.`);
export type CheckedSecrets = z.output<typeof secrets>;
