import fc from 'fast-check';
import { expect, it } from 'vitest';
import { findText, splitText } from './text-search.ts';

const blocks = (maxLength) =>
  fc.string({ unit: fc.constantFrom('a'.repeat(130), 'ab'.repeat(65), 'a', 'b'), minLength: 1, maxLength });

it('finds and splits as the built-in methods do, with short parts and long ones', () => {
  fc.assert(
    fc.property(blocks(30), blocks(4), fc.nat(300), (text, part, from) => {
      expect(findText(text, part, from)).toBe(text.indexOf(part, from));
      expect(splitText(text + part + text, part)).toEqual((text + part + text).split(part));
    }),
    { seed: 8, numRuns: 500 },
  );
});

it('splits at an empty separator into code points', () => {
  expect(splitText('a😀', '')).toEqual(['a', '😀']);
});
