import { createContext, use } from "react";
import type { Me } from "../api/types.ts";

export const MeContext = createContext<Me | undefined>(undefined);

/** For anything inside the shell. */
export const useMe = (): Me => use(MeContext) as Me;
