// The line that tells the model of a file that it is not shown. A customer sees only the file's name.
const LINE = /^Attached: \/mnt\/session\/uploads\/(file_\w+)\/(.+)(?:\nYou have no tool that can open it\.)?$/;

export const mountedLine = (path: string, canOpen: boolean): string =>
  `Attached: ${path}${canOpen ? "" : "\nYou have no tool that can open it."}`;

export function mountedIn(text: string): { id: string; name: string } | undefined {
  const [, id, name] = LINE.exec(text) ?? [];
  return id && name ? { id, name } : undefined;
}

export const withoutMount = (path: string): string =>
  path.replace(/^\/mnt\/session\/(uploads\/file_\w+|outputs)\//, "");
