import type { ObjectSchema } from "../../config/tool-input.ts";
import type { Json } from "../json.ts";

/** A tool as its server listed it. No policy is kept with it. */
export interface ListedTool {
  name: string;
  description: string;
  inputSchema: ObjectSchema;
  readOnly: boolean;
}

/** A tool that the model cannot be given. It is kept so that a session's clients are told of it only once. */
export interface SkippedTool {
  /** Its name in quotes, or its place in the list if it has none. */
  label: string;
  reason: string;
}

export type Listing = (ListedTool | SkippedTool)[];

export interface McpListingTables {
  /** What each server last listed to a session. The rows of the servers "app" and "client" hold only skipped tools. */
  mcp_listings: {
    session_id: string;
    server: string;
    tools: Json<Listing>;
  };
}
