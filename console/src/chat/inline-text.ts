/** A larger text file would fill the model's context. */
export const MAX_INLINE_TEXT = 200_000;

/** A browser does not know a file's charset, so it declares none, and the server then takes only this as text. */
export async function isUtf8Text(file: Blob): Promise<boolean> {
  try {
    return !/[\0\ufffe]/.test(new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer()));
  } catch {
    return false;
  }
}
