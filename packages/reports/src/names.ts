import { hash } from 'node:crypto';

/** Its value is `kyverno`, so that tools which select Kyverno's reports also find Bylaw's. */
export const MANAGED_BY_LABEL = 'app.kubernetes.io/managed-by';

const MAX_LABEL_LENGTH = 63;
const LABEL_VALUE = /^[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?$/;

export function digestOf(value: unknown, length: number): string {
  return hash('sha256', JSON.stringify(value)).slice(0, length);
}

/** A valid object name that begins with as much of `readable` as fits, and is told apart by `identity`. */
export function recordName(readable: readonly string[], identity: readonly unknown[]): string {
  const words =
    readable
      .map((text) => text.slice(0, 40))
      .join('-')
      .toLowerCase()
      .match(/[a-z0-9]+/g) ?? [];
  return [...words, digestOf(identity, 12)].join('-');
}

/** The text itself if it is a valid label value. Otherwise what fits of it, and a hash. */
export function labelValue(text: string): string {
  if (text.length <= MAX_LABEL_LENGTH && LABEL_VALUE.test(text)) return text;
  const digest = digestOf(text, 8);
  const kept = text
    .replace(/[^\w.-]/g, '-')
    .replace(/^[_.-]+/, '')
    .slice(0, MAX_LABEL_LENGTH - digest.length - 1);
  return kept ? `${kept}-${digest}` : digest;
}

/** RFC 3339 in whole seconds, as the API server stores times. */
export function timestampOf(milliseconds: number): string {
  return new Date(milliseconds).toISOString().replace(/\.\d+Z$/, 'Z');
}
