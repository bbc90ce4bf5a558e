/** SQLSTATE classes: connection, transaction state (read-only after a failover), rollback, resources, locks, shutdown, system. */
const PASSING_STATES = /^(08|25|40|53|55|57|58)\w{3}$/;
const SOCKET_CODES = /^(ECONN\w+|EPIPE|ETIMEDOUT|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH)$/;
/** The driver gives these no code. */
const DRIVER_MESSAGES = /^(Connection terminated|Client .*is not queryable|timeout exceeded when trying to connect)/;

/** Whether a query failed for a reason that has nothing to do with what it asked, so that it may work later. */
export function isOutage(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  const { code = "", routine } = error as { code?: string; routine?: string };
  return (
    PASSING_STATES.test(code) ||
    SOCKET_CODES.test(code) ||
    DRIVER_MESSAGES.test(error.message) ||
    routine === "RevalidateCachedQuery"
  );
}
