import { type ReactNode, useState } from "react";
import type { Tenant } from "../api/types.ts";
import { Choice, Field, Form } from "../parts/form.tsx";
import { typedJson } from "./typed-values.ts";

const KINDS: [string, string][] = [
  ["default", "The server's default"],
  ["named", "One in the config"],
  ["own", "Its own"],
];
const EXAMPLE = '{"type": "bedrock", "region": "eu-central-1", "key": "…", "models": {"claude-sonnet-5-6": "…"}}';

export function providerName(provider: Tenant["provider"]): string {
  return provider instanceof Object ? `its own (${provider.type})` : (provider ?? "default");
}

interface Props {
  tenant: Tenant;
  save(settings: object): Promise<void>;
}

export function TenantProvider({ tenant: { provider, has_model_key: hasKey }, save }: Props): ReactNode {
  const [kind, setKind] = useState(provider instanceof Object ? "own" : provider ? "named" : "default");
  const change = async (field: (name: string) => string, form: HTMLFormElement): Promise<void> => {
    const chosen = kind === "own" ? typedJson("provider", field("provider"), EXAMPLE) : field("provider") || null;
    if (chosen && hasKey && !confirm("This removes the tenant's own model key. Go on?")) return;
    await save({ provider: chosen, model_key: chosen ? null : undefined });
    // What was typed may hold a key.
    for (const area of form.querySelectorAll("textarea")) area.value = "";
  };
  return (
    <section className="card stack">
      <p>
        Its requests go to:{" "}
        <code>{provider instanceof Object ? JSON.stringify(provider) : providerName(provider)}</code>
      </p>
      <Form submit="Change provider" act={change}>
        <Choice label="Provider" value={kind} options={KINDS} onChange={setKind} />
        {kind === "named" && <Field name="provider" label="Which one" placeholder="eu" required />}
        {kind === "own" && (
          <label className="field wide">
            <span>All of its settings, as JSON</span>
            <textarea
              name="provider"
              className="code"
              placeholder={EXAMPLE}
              spellCheck={false}
              autoComplete="off"
              required
            />
            <small>Its secrets are never shown again.</small>
          </label>
        )}
      </Form>
    </section>
  );
}
