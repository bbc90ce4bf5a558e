import { startBrowser } from "./browser.ts";
import { inProcess } from "./in-process.ts";

/** One server and one browser for a file's tests. Each `shop()` is a new tenant, so that they share nothing else. */
export async function openConsole(agents) {
  const [server, browser] = await Promise.all([inProcess({ agents }), startBrowser()]);
  let count = 0;
  function shop() {
    const tenant = `shop${++count}`;
    return async (user: string, ...roles: string[]) => {
      const person = await server.as({ tenant, user, roles });
      return { ...person, tenant, open: (options = {}) => browser.open(`${server.url}/#key=${person.key}`, options) };
    };
  }
  return { ...server, shop };
}

export const goTo = (page, name: string) =>
  page.getByRole("navigation", { name: "Pages" }).getByRole("link", { name }).click();

/** Keeps the page's next request to `url` from the server. `reached` resolves to its route, to continue or fail. */
export async function holdNext(page, url: string) {
  let reach;
  const reached = new Promise((resolve) => {
    reach = resolve;
  });
  await page.route(url, (route) => reach(route), { times: 1 });
  return { reached };
}

export const attach = (page, ...files: [name: string, mimeType: string, content: string | Buffer][]) =>
  page
    .locator("input[type=file]")
    .setInputFiles(files.map(([name, mimeType, content]) => ({ name, mimeType, buffer: Buffer.from(content) })));
