export type { Reply } from "./reply.ts";
export type { ModelRequest, ToolResult } from "./request.ts";
export { type Script, type ScriptedModel, scriptedModel } from "./scripted-model.ts";
export { type TestServer, type TestSession, type TestUser, testServer } from "./test-server.ts";
export type { Turn } from "./turn.ts";
