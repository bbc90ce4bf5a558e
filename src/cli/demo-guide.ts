interface Demo {
  url: string;
  scripted: boolean;
  keys?: { alice: string; manager: string; admin: string; gita: string; operator: string | undefined };
  askFile: string;
}

/** What `tenantry demo` prints once it is ready. */
export function demoGuide({ url, scripted, keys, askFile }: Demo): string {
  const model = scripted
    ? "The model is SCRIPTED: its replies are canned, and no AI is involved. The server, SDK and tools are real.\n" +
      "Set TENANTRY_MODEL_KEY to use the real model."
    : "The model is real, and is billed to TENANTRY_MODEL_KEY.";
  const heading = `Tenantry is listening on ${url}\n\n${model}\n`;
  if (!keys) return heading;
  const link = (key: string | undefined): string => (key ? `${url}/#key=${key}` : `${url}/`);
  return `${heading}
Open the console, each link in a tab of its own. As alice, write "Refund $500 of A-1002"; then approve it as max.
  as a customer    ${link(keys.alice)}
  as a manager     ${link(keys.manager)}
  as an admin      ${link(keys.admin)}
  as the operator  ${link(keys.operator)}

Keys. The shop acme is on the Pro plan, and globex on Starter, which has no refunds.
  alice, a customer of acme    ${keys.alice}
  max, a manager at acme       ${keys.manager}
  gita, a customer of globex   ${keys.gita}
  the operator                 ${keys.operator ?? "the value of TENANTRY_OPERATOR_KEY"}

In another terminal, talk to the agent as alice, through Anthropic's official client:

  TENANTRY_URL=${quote(url)} TENANTRY_KEY=${keys.alice} \\
    node ${quote(askFile)} 'Where is order A-1001?' 'Refund $20 of A-1001'

Then list her sessions:

  curl ${quote(`${url}/v1/sessions`)} -H 'Authorization: Bearer ${keys.alice}'

Press Ctrl-C to stop.`;
}

function quote(word: string): string {
  return /^[\w./:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
