import { createHash } from 'node:crypto';

const known = new WeakMap<object, string>();

/**
 * A short text that stands for a value's content. A policy hands in the same objects with each request, and never
 * modifies them, so each is read only once.
 */
export function fingerprintOf(value: object | undefined): string {
  if (!value) return '';
  let fingerprint = known.get(value);
  if (fingerprint === undefined) {
    fingerprint = createHash('sha256').update(JSON.stringify(value)).digest('base64');
    known.set(value, fingerprint);
  }
  return fingerprint;
}
