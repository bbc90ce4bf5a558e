// A model each of whose requests costs one dollar.
export const dollar = "dollar";
export const prices = { dollar: { input: 1000, output: 2000 } };
export const budget = (cents: number) => ({ type: "limit", max_list_cost: { amount: String(cents), currency: "USD" } });
export const usage = {
  input_tokens: 500,
  output_tokens: 200,
  cache_read_input_tokens: 500,
  cache_creation_input_tokens: 40,
};
export const step = { description: "A step.", input: { type: "object" }, effect: "none", run: () => "ok" };
export const steps =
  (count) =>
  ({ results }) => ({
    usage,
    ...(results.length < count ? { calls: [{ tool: "step", input: {} }] } : { text: "Done." }),
  });
