/** What the proxy swaps: `placeholder` for `value` on the way out, and back on the way in. */
export interface Secret {
  name: string;
  /** Undefined for one of the config. */
  credentialId?: string | undefined;
  placeholder: string;
  value: string;
  header: boolean;
  body: boolean;
}

/** A request that is not passed on, or an answer that is not. Its message is for the shell, and holds no secret. */
export class NotRelayed extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** Text as its UTF-8 bytes, one to a character. Bodies are searched in this form, which any bytes survive. */
export const bytesOf = (text: string): string => Buffer.from(text).toString("latin1");

/** How a value is written into each kind of body. */
export const ESCAPES = {
  plain: (value: string): string => value,
  json: (value: string): string => JSON.stringify(value).slice(1, -1),
  form: (value: string): string => encodeURIComponent(value.toWellFormed()),
  xml: (value: string): string => value.replace(/[<>&"']/g, (character) => `&#${character.charCodeAt(0)};`),
};
