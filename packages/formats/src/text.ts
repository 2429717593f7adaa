import { FormatError } from './format-error.ts';
import { isJsonObject, type Json } from './json.ts';
import { isMetered, LimitError, spend, spendOnJoining } from './meter.ts';
import { replaceMatches } from './text-search.ts';

/** Far deeper than any object that the API server stores, and far shallower than the call stack. */
export const MAX_JSON_DEPTH = 500;

/** Orders by code point, as Go does. JavaScript's own order puts `😀` before `～`. */
export function compareText(one: string, other: string): -1 | 0 | 1 {
  if (one === other) return 0;
  let index = 0;
  while (index < one.length && one.charCodeAt(index) === other.charCodeAt(index)) index++;
  spend(index >> 4);
  return (one.codePointAt(index) ?? -1) < (other.codePointAt(index) ?? -1) ? -1 : 1;
}

/** JSON as Go writes it: keys sorted, and `<`, `>` and `&` escaped. */
export function goJson(value: Json | undefined, depth = 0): string {
  if (depth > MAX_JSON_DEPTH) throw new LimitError('levels of nesting', MAX_JSON_DEPTH);
  spend(1);
  if (typeof value === 'string') return goString(value);
  if (Array.isArray(value)) return `[${value.map((item) => goJson(item, depth + 1)).join(',')}]`;
  if (!isJsonObject(value)) return JSON.stringify(value ?? null);
  const members = Object.keys(value)
    .filter((key) => value[key] !== undefined)
    .sort(compareText)
    .map((key) => `${goString(key)}:${goJson(value[key], depth + 1)}`);
  return `{${members.join(',')}}`;
}

function goString(text: string): string {
  spend(text.length >> 4);
  const quoted = JSON.stringify(text);
  spendOnJoining(quoted.length - text.length);
  return replaceMatches(
    quoted,
    /[<>&\u2028\u2029]/g,
    (symbol) => `\\u${symbol.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Charges for each mark that can start a value: parsed, dense text takes twenty times its size. */
export function chargeMarks(text: string, marks: string, steps: number): void {
  if (!isMetered()) return;
  for (const mark of marks) {
    for (let at = text.indexOf(mark); at >= 0; at = text.indexOf(mark, at + 1)) spend(steps);
  }
}

/** Reads JSON text, or gives undefined. */
export function parseJson(text: string): Json | undefined {
  spend(text.length >> 4);
  chargeMarks(text, '{[,', 2);
  try {
    return JSON.parse(text) as Json;
  } catch {
    return undefined;
  }
}

/** Standard base64 with padding. Line breaks are ignored; anything else that Node would pass over is refused. */
export function decodeBase64(text: string): Buffer {
  const compact = text.replace(/[\r\n]/g, '');
  if (compact.length % 4 !== 0 || !/^[A-Za-z0-9+/]*={0,2}$/.test(compact)) {
    throw new FormatError('illegal base64 data');
  }
  return Buffer.from(compact, 'base64');
}

/** A decimal number as Go reads it: no spaces or `0x`, but `1_000`, `+.5` and `Inf`. */
export function parseNumber(text: string): number | undefined {
  if (text.length > 400) return undefined;
  if (/^[+-]?inf(inity)?$/i.test(text)) return text[0] === '-' ? -Infinity : Infinity;
  const plain = text.replace(/(?<=\d)_(?=\d)/g, '');
  return /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(plain) ? Number(plain) : undefined;
}
