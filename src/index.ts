export type {
  AgentConfig,
  ApprovalConfig,
  Config,
  GateInput,
  McpConfig,
  Rule,
  ToolCall,
  ToolConfig,
} from "./config/define.ts";
export { defineConfig, defineTool } from "./config/define.ts";
export { type ServeOptions, type Server, serve } from "./serve.ts";
