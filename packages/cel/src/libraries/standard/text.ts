import { compileRegex, findText } from '@bylaw/formats';
import { func, method, type Library, type Overload } from '../../compiler/library.ts';
import { BOOL, BYTES, DYN, INT, listType, mapType, STRING } from '../../types/type.ts';
import { keysOf } from '../../values/maps.ts';
import { charged } from '../../values/cost.ts';
import { codePointsOf } from '../../values/text.ts';

/** Refuses a bad regular expression that is written as a literal in the second operand. */
export const CHECKS_PATTERN: Pick<Overload, 'inspect'> = {
  inspect: ([, pattern]) => void (typeof pattern === 'string' && compileRegex(pattern)),
};

export const sizes: Library = () =>
  [func, method].flatMap((declare) => [
    declare('size', [listType(DYN)], INT, (list) => list.length),
    declare('size', [STRING], INT, (text) => codePointsOf(text).length),
    declare('size', [mapType(DYN, DYN)], INT, (map) => keysOf(map).length),
    declare('size', [BYTES], INT, ({ buffer }) => buffer.length),
  ]);

export const textTests: Library = () => [
  method('contains', [STRING, STRING], BOOL, (text, part) => findText(charged(text), part) >= 0),
  method('startsWith', [STRING, STRING], BOOL, (text, part) => text.startsWith(charged(part))),
  method('endsWith', [STRING, STRING], BOOL, (text, part) => text.endsWith(charged(part))),
  ...[func, method].map((declare) =>
    declare(
      'matches',
      [STRING, STRING],
      BOOL,
      (text, pattern) => compileRegex(pattern).test(text),
      CHECKS_PATTERN,
    ),
  ),
];
