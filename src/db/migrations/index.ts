import { transcripts } from "./001-transcripts.ts";
import { sessions } from "./002-sessions.ts";
import { calls } from "./003-calls.ts";
import { audit } from "./004-audit.ts";
import { approvals } from "./005-approvals.ts";
import { limits } from "./006-limits.ts";
import { files } from "./007-files.ts";
import { records } from "./008-records.ts";
import { conversations } from "./009-conversations.ts";
import { estimates } from "./010-estimates.ts";
import { customers } from "./011-customers.ts";
import { providers } from "./012-providers.ts";
import { erasure } from "./013-erasure.ts";
import { policy } from "./014-policy.ts";
import { allowances } from "./015-allowances.ts";
import { background } from "./016-background.ts";
import { notices } from "./017-notices.ts";
import { inbox } from "./018-inbox.ts";
import { admin } from "./019-admin.ts";
import { packages } from "./020-packages.ts";
import { memory } from "./021-memory.ts";
import { threads } from "./022-threads.ts";
import { requests } from "./023-requests.ts";
import { quotas } from "./024-quotas.ts";
import { rotation } from "./025-rotation.ts";

/** Once released, a migration is never edited: change the schema by adding one. */
export interface Migration {
  readonly name: string;
  readonly statements: readonly string[];
}

/** All that `tenantry/session-store` needs on its own. */
export const TRANSCRIPT_MIGRATIONS: readonly Migration[] = [transcripts];

export const MIGRATIONS: readonly Migration[] = [
  transcripts,
  sessions,
  calls,
  audit,
  approvals,
  limits,
  files,
  records,
  conversations,
  estimates,
  customers,
  providers,
  erasure,
  policy,
  allowances,
  background,
  notices,
  inbox,
  admin,
  packages,
  memory,
  threads,
  requests,
  quotas,
  rotation,
];
