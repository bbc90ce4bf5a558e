import { z } from "zod";

export type PackagesConfig = never;
export const packages = z.never();
export type CheckedPackages = z.output<typeof packages>;

export type RegistriesConfig = never;
export const registries = z.never();
export type Registries = z.output<typeof registries>;
