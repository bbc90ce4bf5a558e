/** A user's place under their tenant's path. A URL would drop the ids "." and "..", so the server takes those after a space. */
export function userPath(user: string): string {
  return `users/${encodeURIComponent(user.trim().replace(/^\.\.?$/, " $&"))}`;
}
