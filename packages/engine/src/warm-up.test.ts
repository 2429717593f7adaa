import { expect, test } from 'vitest';
import { warmUpCompilers } from './warm-up.ts';

test('the compilers accept the policies that warm them up', () => {
  expect(warmUpCompilers).not.toThrow();
});
