import { receiver } from "../receive.ts";
import type { Route } from "../route.ts";
import type { Services } from "../services.ts";
import type { OpenStreams } from "../stream/open-streams.ts";
import { agUiRoutes } from "./ag-ui.ts";
import { agentRoutes } from "./agents.ts";
import { aiSdkRoutes } from "./ai-sdk.ts";
import { allowanceRoutes } from "./allowances.ts";
import { approvalRoutes } from "./approvals.ts";
import { auditRoutes } from "./audit.ts";
import { deploymentRoutes } from "./deployments.ts";
import { disabledToolRoutes } from "./disabled-tools.ts";
import { environmentRoutes } from "./environments.ts";
import { eventRoutes } from "./events.ts";
import { fileRoutes } from "./files.ts";
import { grantRoutes } from "./grants.ts";
import { handoffRoutes } from "./handoffs.ts";
import { identityRoutes } from "./identity.ts";
import { inboxRoutes } from "./inbox.ts";
import { keyRoutes } from "./keys.ts";
import { memoryStoreRoutes } from "./memory-stores.ts";
import { recordedCallRoutes } from "./recorded-calls.ts";
import { resourceRoutes } from "./resources.ts";
import { sessionRoutes } from "./sessions.ts";
import { skillRoutes } from "./skills.ts";
import { storageRoutes } from "./storage.ts";
import { suspensionRoutes } from "./suspensions.ts";
import { tenantRoutes } from "./tenants.ts";
import { threadRoutes } from "./threads.ts";
import { unknownCallRoutes } from "./unknown-calls.ts";
import { usageRoutes } from "./usage.ts";
import { userRoutes } from "./users.ts";
import { vaultRoutes } from "./vaults.ts";
import { webhookRoutes } from "./webhooks.ts";

/** Every route under /v1. */
export function apiRoutes(services: Services, streams: OpenStreams): Route[] {
  const { audit } = services;
  const receive = receiver(services);
  return [
    ...tenantRoutes(services),
    ...usageRoutes,
    ...keyRoutes(services),
    ...userRoutes(services),
    ...auditRoutes(services),
    ...sessionRoutes(services),
    ...eventRoutes(receive, streams, services.blobs),
    ...threadRoutes(services, streams),
    ...aiSdkRoutes(services, receive, streams),
    ...agUiRoutes(services, receive, streams),
    ...inboxRoutes(streams),
    ...approvalRoutes(receive, services),
    ...grantRoutes(audit),
    ...resourceRoutes,
    ...[
      identityRoutes,
      handoffRoutes,
      agentRoutes,
      environmentRoutes,
      fileRoutes,
      skillRoutes,
      storageRoutes,
      memoryStoreRoutes,
      vaultRoutes,
      webhookRoutes,
      deploymentRoutes,
      allowanceRoutes,
      unknownCallRoutes,
      suspensionRoutes,
      disabledToolRoutes,
      recordedCallRoutes,
    ].flatMap((group) => group(services)),
  ];
}
