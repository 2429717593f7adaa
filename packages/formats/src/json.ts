import { spend } from './meter.ts';

export type Json = null | boolean | number | string | Json[] | JsonObject;

export interface JsonObject {
  [key: string]: Json | undefined;
}

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Reads a key of the object itself, so that `constructor` and `__proto__` are ordinary keys. */
export function ownValue<T>(object: Readonly<Record<string, T>>, key: string): T | undefined {
  const value = object[key];
  // Everything that an object inherits is a function, except for its prototype.
  if (typeof value === 'function' || key === '__proto__') {
    return Object.hasOwn(object, key) ? value : undefined;
  }
  return value;
}

/** Writes a key of the object itself, where plain assignment to `__proto__` would change its prototype. */
export function setOwnValue<T>(object: Record<string, T>, key: string, value: T): void {
  if (key === '__proto__') {
    Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
  } else {
    object[key] = value;
  }
}

/** Follows keys through nested objects; undefined where the path leaves them. */
export function valueAt(root: Json | undefined, ...keys: readonly string[]): Json | undefined {
  let value = root;
  for (const key of keys) {
    if (!isJsonObject(value)) return undefined;
    value = ownValue(value, key);
  }
  return value;
}

export function jsonEquals(one: Json | undefined, other: Json | undefined): boolean {
  if (typeof one === 'string' && one.length > 256) spend(one.length >> 8);
  if (one === other) return true;
  if (typeof one !== 'object' || typeof other !== 'object') return false;
  spend(Array.isArray(one) ? one.length : 1);
  if (Array.isArray(one)) {
    return (
      Array.isArray(other) &&
      one.length === other.length &&
      one.every((item, index) => jsonEquals(item, other[index]))
    );
  }
  if (!isJsonObject(one) || !isJsonObject(other)) return false;
  const [keys, otherKeys] = [Object.keys(one), Object.keys(other)];
  spend(keys.length + otherKeys.length);
  return (
    keys.every((key) => jsonEquals(one[key], ownValue(other, key))) &&
    otherKeys.every((key) => other[key] === undefined || ownValue(one, key) !== undefined)
  );
}

/** About the length of the value's JSON text. Counting stops once it is past `limit`. */
export function jsonSize(value: Json | undefined, limit: number): number {
  let size = 0;
  const pending = [value];
  while (pending.length > 0 && size <= limit) {
    const next = pending.pop();
    if (typeof next === 'string') size += next.length + 3;
    else if (typeof next !== 'object' || next === null) size += 4;
    else if (Array.isArray(next)) {
      size += 2 + next.length;
      for (const item of next) pending.push(item);
    } else {
      size += 2;
      for (const key in next) {
        size += key.length + 3;
        pending.push(next[key]);
      }
    }
  }
  return size;
}
