import { isJsonObject, jsonEquals, spend, type Json, type JsonObject } from '@bylaw/formats';
import { JmesPathError } from './errors.ts';
import type { Comparator } from './syntax.ts';

export type TypeName = 'null' | 'boolean' | 'number' | 'string' | 'array' | 'object';

export function typeOf(value: Json): TypeName {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : (typeof value as TypeName);
}

/** Null, false and whatever is empty are false. Zero is true. */
export function isTruthy(value: Json | undefined): value is Exclude<Json, null> {
  if (typeof value !== 'object') return value !== undefined && value !== false && value !== '';
  if (value === null) return false;
  if (Array.isArray(value)) return value.length > 0;
  const keys = Object.keys(value);
  spend(keys.length >> 2);
  return keys.some((key) => value[key] !== undefined);
}

export function entriesOf(object: JsonObject): [key: string, value: Json][] {
  const entries = Object.entries(object);
  spend(entries.length);
  return entries.filter((entry): entry is [string, Json] => entry[1] !== undefined);
}

export function valuesOf(value: Json | undefined): Json[] | null {
  return isJsonObject(value) ? entriesOf(value).map((entry) => entry[1]) : null;
}

export function flatten(value: Json | undefined): Json[] | null {
  if (!Array.isArray(value)) return null;
  spend(value.length);
  const flat: Json[] = [];
  for (const item of value) {
    if (Array.isArray(item)) {
      spend(item.length);
      for (const inner of item) flat.push(inner);
    } else {
      flat.push(item);
    }
  }
  return flat;
}

export function slice(items: readonly Json[], start?: number, stop?: number, step = 1): Json[] {
  if (step === 0) throw new JmesPathError('the step of a slice cannot be 0');
  const [lowest, highest] = step > 0 ? [0, items.length] : [-1, items.length - 1];
  const clamp = (bound: number): number =>
    Math.min(Math.max(bound < 0 ? bound + items.length : bound, lowest), highest);
  const end = stop === undefined ? (step > 0 ? highest : lowest) : clamp(stop);
  const sliced: Json[] = [];
  let index = start === undefined ? (step > 0 ? lowest : highest) : clamp(start);
  for (; step > 0 ? index < end : index > end; index += step) sliced.push(items[index] ?? null);
  return sliced;
}

function ordering(test: (left: number, right: number) => boolean): (left: Json, right: Json) => Json {
  return (left, right) => (typeof left === 'number' && typeof right === 'number' ? test(left, right) : null);
}

export const COMPARISONS: Readonly<Record<Comparator, (left: Json, right: Json) => Json>> = {
  '==': (left, right) => jsonEquals(left, right),
  '!=': (left, right) => !jsonEquals(left, right),
  '<': ordering((left, right) => left < right),
  '<=': ordering((left, right) => left <= right),
  '>': ordering((left, right) => left > right),
  '>=': ordering((left, right) => left >= right),
};
