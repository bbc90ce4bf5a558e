export { assertCalls, type ExpectedCall } from "./assert-calls.ts";
export type { TestClock } from "./clock.ts";
export type { Reply } from "./reply.ts";
export type { ModelRequest, ToolResult } from "./request.ts";
export { type Script, type ScriptedModel, scriptedModel } from "./scripted-model.ts";
export { type TestServer, type TestUser, testServer } from "./test-server.ts";
export type { TestSession } from "./test-session.ts";
export type { Turn } from "./turn.ts";
