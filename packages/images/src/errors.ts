import { ZodError } from 'zod';

/** A registry, or a service beside it, did not give what was asked for. Only `unavailable` says nothing about the image. */
export class RegistryError extends Error {
  constructor(
    readonly code: 'not-found' | 'forbidden' | 'unavailable' | 'invalid',
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** One signature does not count. */
export class Rejection extends Error {}

/** Runs a step over bytes that anyone may have written, where libraries throw errors of every sort. */
export function rejecting<T>(what: string, step: () => T): T {
  try {
    return step();
  } catch (cause) {
    if (cause instanceof Rejection) throw cause;
    throw new Rejection(`${what}: ${messageOf(cause)}`, { cause });
  }
}

const MAX_MESSAGE_LENGTH = 300;

/** What a library or a server said, as one short line. */
export function messageOf(thrown: unknown): string {
  const [issue] = thrown instanceof ZodError ? thrown.issues : [];
  const said = thrown instanceof Error ? thrown.message : String(thrown);
  const text = issue ? [issue.path.join('.'), issue.message].filter(Boolean).join(': ') : said;
  return oneLine(text, MAX_MESSAGE_LENGTH);
}

export function oneLine(text: string, maxLength: number): string {
  return text.slice(0, maxLength).replace(/[\s\p{Cc}]+/gu, ' ');
}
