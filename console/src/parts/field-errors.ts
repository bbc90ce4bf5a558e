/** The place that the API names before each fault, such as `limits.usd_per_month: ` or `roles[1]: `. */
const PLACE = /(?<=^|[.?] )([a-z_]+)((?:\.[\w$]+|\[\d+\]|\["(?:[^"\\]|\\.)*"\])*): /g;

/** The error with each field called what the form calls it. */
export function withLabels(error: Error, form: HTMLFormElement): Error {
  const labelOf = (name: string): string | undefined => {
    const field = form.elements.namedItem(name);
    return field instanceof Element ? field.closest("label")?.querySelector("span")?.textContent : undefined;
  };
  const message = error.message.replace(PLACE, (place, name: string, rest: string) => {
    const inner = rest.replace(/^\.|^\[\d+\]$/, "");
    const label = labelOf(name);
    if (label) return `${label}${inner && ` (${inner})`}: `;
    return labelOf(inner) ? `${labelOf(inner)}: ` : place;
  });
  return message === error.message ? error : new Error(message);
}
