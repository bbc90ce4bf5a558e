import type { ReactNode } from "react";
import { post } from "../api/client.ts";
import type { Handoff } from "../api/types.ts";
import { ActionButton } from "../parts/form.tsx";
import { go } from "../parts/place.ts";
import { handoffPath } from "./handoff.ts";

/** Takes a conversation and opens it. One that somebody has is only opened, and can be taken over there. */
export function StepIn({ handoff }: { handoff: Handoff | undefined }): ReactNode {
  if (!handoff?.can_take) return null;
  const { session_id: id, status } = handoff;
  const stepIn = async (): Promise<void> => {
    if (status !== "taken") await post(`${handoffPath(id)}/take`);
    go(`handoffs/${id}`);
  };
  return <ActionButton act={stepIn}>Step in</ActionButton>;
}
