import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseDuration } from './duration.ts';
import { FormatError } from './format-error.ts';
import { parseImageReference, parseRegistryReference } from './image-reference.ts';
import { LimitError, Meter } from './meter.ts';
import { parseQuantity } from './quantity.ts';
import { compileRegex } from './regex.ts';
import { compileSemverRange, parseSemver } from './semver.ts';
import { compareText, decodeBase64, goJson, parseNumber } from './text.ts';

it('writes JSON with sorted keys and HTML escaped', () => {
  expect(goJson({ z: ['<a>'], 10: null, 9: 1, gone: undefined })).toBe(
    '{"10":null,"9":1,"z":["\\u003ca\\u003e"]}',
  );
});

it('refuses to write JSON that nests too deeply', () => {
  expect(() => goJson(JSON.parse(`${'['.repeat(600)}${']'.repeat(600)}`))).toThrow(LimitError);
});

it('charges for the escapes in JSON, which can double a text', () => {
  const write = (text: string) => new Meter(200).run(goJson, text);
  expect(write('a'.repeat(1_000))).toHaveLength(1_002);
  expect(() => write('"'.repeat(1_000))).toThrow('steps');
});

it('orders text as its UTF-8 bytes', () => {
  const text = fc.string({ unit: fc.constantFrom('a', 'b', '～', '😀', '😁'), maxLength: 4 });
  fc.assert(
    fc.property(
      text,
      text,
      (one, other) => compareText(one, other) === Buffer.compare(Buffer.from(one), Buffer.from(other)),
    ),
    { seed: 1, numRuns: 500 },
  );
});

it('decodes only well-formed base64', () => {
  expect(decodeBase64('aGk\r\n=').toString()).toBe('hi');
  for (const text of ['aGk', 'a Gk=', 'aG-_']) expect(() => decodeBase64(text)).toThrow(FormatError);
});

it('gives a value, nothing or a FormatError for any text in any format', () => {
  const parsers = [
    parseQuantity,
    parseDuration,
    parseSemver,
    parseNumber,
    parseImageReference,
    parseRegistryReference,
  ];
  const text = fc.string({ unit: fc.constantFrom(...'0019.+-eEmsKix:/@_ |<=>([{}])*\\'), maxLength: 12 });
  fc.assert(
    fc.property(text, (each) => {
      for (const parse of [...parsers, compileSemverRange, compileRegex, decodeBase64]) {
        try {
          parse(each);
        } catch (thrown) {
          expect(thrown).toBeInstanceOf(FormatError);
        }
      }
    }),
    { seed: 1, numRuns: 3_000 },
  );
});
