interface Demo {
  url: string;
  scripted: boolean;
  keys?: { alice: string; manager: string; support: string; admin: string; gita: string; operator: string | undefined };
  data: string | undefined;
  askFile: string;
}

/** What `tenantry demo` prints once it is ready. */
export function demoGuide({ url, scripted, keys, data, askFile }: Demo): string {
  const model = scripted
    ? "The model is SCRIPTED: its replies are canned, and no AI is involved. The server, SDK and tools are real.\n" +
      "Set TENANTRY_MODEL_KEY to use the real model."
    : "The model is real, and is billed to TENANTRY_MODEL_KEY.";
  const heading = `Tenantry is listening on ${url}\n\n${model}\n`;
  if (!keys) return heading;
  const link = (key: string | undefined): string => (key ? `${url}/#key=${key}` : `${url}/`);
  return `${heading}
Open the console, each link in a tab of its own. The shop acme is on the Pro plan, and globex is on Starter.
  as alice, a customer of acme   ${link(keys.alice)}
  as gita, a customer of globex  ${link(keys.gita)}
  as max, a manager at acme      ${link(keys.manager)}
  as sam, of acme's support      ${link(keys.support)}
  as ada, an admin of acme       ${link(keys.admin)}
  as the operator                ${link(keys.operator)}

1. Two plans, one config
   As gita, write "Refund $20 of G-2001". Her shop's plan has no refunds.
   As alice, write "Refund $20 of A-1001". Hers has.

2. A chat that goes on
   As alice, write "Refund $450 of A-1002". That is over $100, so it waits for a manager.
   Meanwhile, write "Where is A-1001?" and get an answer.
   As max, allow the refund. The agent tells alice, unasked.

3. An allowance
   As alice, write "Refund $90 of A-1002". That is under $100, but takes her past $500 in a day.
   As max, see her total on the card, and allow or deny it.

4. A handoff
   As alice, write "I want to talk to a person".
   As sam, open Handoffs, take the conversation, write to her, and give it back.

Sessions and the day's totals are kept. To start afresh, stop the demo and delete ${data}.

Keys, for the API and the command line:
  alice         ${keys.alice}
  max           ${keys.manager}
  gita          ${keys.gita}
  the operator  ${keys.operator ?? "the value of TENANTRY_OPERATOR_KEY"}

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
