import { isDeepStrictEqual } from 'node:util';

/**
 * Derives anew only when the input has changed. Trust that comes from variables seldom does, and the verifier
 * recognizes an object that it has seen without reading it again.
 */
export function reusingLast<From, To>(derive: (input: From) => To): (input: From) => To {
  let last: { input: From; output: To } | undefined;
  return (input) => {
    if (!last || !isDeepStrictEqual(last.input, input)) last = { input, output: derive(input) };
    return last.output;
  };
}
