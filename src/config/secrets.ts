import { z } from "zod";

export type SecretsConfig = never;
export const secrets = z.never();
export type CheckedSecrets = z.output<typeof secrets>;
