/** Splits a rule in the CLI's syntax, `Tool` or `Tool(pattern)`. Undefined if it is neither. */
export function parseRule(rule: string): { tool: string; pattern: string | undefined } | undefined {
  const [, tool, pattern] = /^([\w-]+\*?)(?:\((.+)\))?$/.exec(rule) ?? [];
  return tool ? { tool, pattern } : undefined;
}

/** Whether a rule's tool, such as `Read` or `mcp__app`, covers the tool that the CLI knows by `name`. */
export function coversTool(ruleTool: string, name: string): boolean {
  if (ruleTool === name) return true;
  if (ruleTool === "Read") return name === "Glob" || name === "Grep";
  if (ruleTool === "Edit") return name === "Write";
  const server = /^(mcp__[\w-]+?)(__\*)?$/.exec(ruleTool)?.[1];
  return server !== undefined && name.startsWith(`${server}__`);
}
