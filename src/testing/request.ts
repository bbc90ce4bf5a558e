/** A content block, as the Messages API writes it. Which fields it has depends on `type`. */
export interface Block {
  type: string;
  text?: string;
  id?: string;
  name?: string;
  input?: Record<string, unknown>;
  tool_use_id?: string;
  content?: string | Block[];
  is_error?: boolean;
  [field: string]: unknown;
}

export interface Message {
  role: string;
  content: string | Block[];
}

export interface ToolDefinition {
  name: string;
  input_schema?: { properties?: object; [keyword: string]: unknown };
  [field: string]: unknown;
}

export interface RequestBody {
  model: string;
  messages: Message[];
  system?: string | Block[];
  tools?: ToolDefinition[];
  thinking?: { type: string; block_binding?: { prefix_mismatch_behavior?: string }; [field: string]: unknown };
  stream?: boolean;
  [field: string]: unknown;
}

export interface Usage {
  input_tokens: number;
  output_tokens: number;
  [field: string]: unknown;
}

export interface ToolResult {
  id: string;
  /** The short name: `refund`, `bash`. */
  tool: string;
  input: Record<string, unknown>;
  text: string;
  isError: boolean;
}

/** One request to the scripted model. */
export interface ModelRequest {
  model: string;
  /** The prompt in force: the latest replacement in `messages`, or else `body.system`. */
  system: string;
  /** The tools on offer after any changes in `messages`, named as the model sees them: `mcp__app__refund`, `Bash`. */
  tools: string[];
  messages: Message[];
  /** "main", "subagent" or "compaction". */
  kind: string;
  /** The latest text that a user typed. */
  prompt: string;
  /** Every tool result since `prompt`, in order. */
  results: ToolResult[];
  headers: Record<string, string>;
  body: RequestBody;
  /** What the reply reported. Unset until there is a reply, and for an error. */
  usage?: Usage;
  /** The content of the reply. Unset until there is one, and for an error. */
  reply?: Block[];
  /** The rule of the API that it broke, if it did. The script never sees such a request. */
  refused?: string;
}
