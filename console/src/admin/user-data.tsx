import { type ReactNode, useState } from "react";
import { userPath } from "../../../src/clients/user-path.ts";
import { saveAs, send } from "../api/client.ts";
import { visible } from "../format.ts";
import { ActionButton, Field } from "../parts/form.tsx";

/** Export and erasure, by id: a user who signs on with a token has no key to be listed by. */
export function UserData({ tenant, erased }: { tenant: string; erased(user: string): void }): ReactNode {
  const [typed, setTyped] = useState("");
  const [outcome, setOutcome] = useState<string>();
  const user = typed.trim();
  const path = (): string => {
    setOutcome(undefined);
    if (!user) throw new Error("Give the user's id first.");
    return `tenants/${encodeURIComponent(tenant)}/${userPath(user)}`;
  };
  const erase = async (): Promise<void> => {
    const { id, status } = await (await send(path(), { method: "DELETE" })).json();
    setOutcome(
      status === "done"
        ? `Erased ${visible(user)}. What stays calls them ${id}.`
        : `The erasure of ${visible(user)} is not done yet, and goes on by itself.`,
    );
    erased(user);
  };
  return (
    <section className="stack">
      <h2>Export or erase one person</h2>
      <div className="row fields">
        <Field label="Their id" value={typed} onChange={(event) => setTyped(event.target.value)} />
        <ActionButton act={async () => saveAs("export.json", await (await send(`${path()}/export`)).blob())}>
          Export
        </ActionButton>
        <ActionButton
          sure={user && `Erase ${visible(user)} with all their sessions, files and keys? This cannot be undone.`}
          act={erase}
        >
          Erase
        </ActionButton>
      </div>
      {outcome && (
        <p className="notice good" role="status">
          {outcome}
        </p>
      )}
    </section>
  );
}
