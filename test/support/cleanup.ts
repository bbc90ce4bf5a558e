type Cleanup = () => unknown;

const scopes: Cleanup[][] = [];

/** Runs `cleanup` when the current test ends or, outside a test, when the file does. The latest runs first. */
export function defer(cleanup: Cleanup): void {
  scopes.at(-1)?.push(cleanup);
}

/** Opens a scope for `defer`, and gives the function that closes it. */
export function openScope(): () => Promise<void> {
  const scope: Cleanup[] = [];
  scopes.push(scope);
  return async () => {
    scopes.splice(scopes.indexOf(scope), 1);
    const errors: unknown[] = [];
    for (const cleanup of scope.reverse()) {
      try {
        await cleanup();
      } catch (error) {
        errors.push(error);
      }
    }
    if (errors.length > 0) throw new AggregateError(errors, "Cleaning up failed.");
  };
}
