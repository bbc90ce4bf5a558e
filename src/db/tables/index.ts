import type { ApprovalTables } from "./approvals.ts";
import type { AuditTables } from "./audit.ts";
import type { CallTables } from "./calls.ts";
import type { PackageTables } from "./environments.ts";
import type { ErasureTables } from "./erasures.ts";
import type { ExchangeTables } from "./exchanges.ts";
import type { FileTables } from "./files.ts";
import type { McpListingTables } from "./mcp-listings.ts";
import type { MemoryTables } from "./memory.ts";
import type { NoticeTables } from "./notices.ts";
import type { PolicyTables } from "./policy.ts";
import type { RecordTables } from "./records.ts";
import type { SessionTables } from "./sessions.ts";
import type { TenantTables } from "./tenants.ts";
import type { ThreadTables } from "./threads.ts";
import type { TranscriptTables } from "./transcripts.ts";
import type { UsageTables } from "./usage.ts";

/** The schema as the migrations leave it. */
export type Tables = TenantTables &
  SessionTables &
  TranscriptTables &
  CallTables &
  ErasureTables &
  ExchangeTables &
  AuditTables &
  ApprovalTables &
  FileTables &
  McpListingTables &
  MemoryTables &
  NoticeTables &
  PackageTables &
  PolicyTables &
  RecordTables &
  ThreadTables &
  UsageTables;
