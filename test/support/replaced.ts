/** A page's example with these texts replaced. It throws if one is missing, so that an edited page cannot send a test to a real host. */
export function replaced(code: string, replacements: Record<string, string>): string {
  return Object.entries(replacements).reduce((text, [from, to]) => {
    if (!text.includes(from)) throw new Error(`The example no longer has ${from}. Change its test to match.`);
    return text.replaceAll(from, () => to);
  }, code);
}

/** The replacement that lets a config's sessions and webhooks reach a stand-in. */
export const onLoopback = { "defineConfig({": 'defineConfig({ privateHosts: ["127.0.0.1"],' };
