export interface DisabledTool {
  id: string;
  tenant: string | null;
  server: string;
  tool: string;
  created_at: string;
}

/** For whom a tool is switched off. */
export const scopeOf = (tenant: string | null | undefined): string => tenant ?? "every tenant";
