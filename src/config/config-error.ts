/** A mistake in the config or the environment. The message is complete: show it without a stack trace. */
export class ConfigError extends Error {
  override name = "ConfigError";

  static listing(place: string, mistakes: string[]): ConfigError {
    const count = mistakes.length === 1 ? "a mistake" : `${mistakes.length} mistakes`;
    return new ConfigError([`${place} has ${count}:`, ...mistakes].join("\n  - "));
  }
}
