/** How far a test has moved `Date`. Only the test server's clock writes it. */
export const clockShift = { ms: 0 };

/**
 * The time that a test cannot move. Use it to time work that is under way, and to compare with what another process or the
 * file system says. What falls due, such as an expiry, goes by `Date`.
 */
export const realNow = (): number => Date.now() - clockShift.ms;
