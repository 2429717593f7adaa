import { Meter } from '@bylaw/formats';
import type { Rule } from '../model/rule.ts';

/**
 * Puts off compiling a copy for pod controllers, which has no problems but those of its original and may never run.
 * The request that comes first is not charged for it.
 */
export function compiledOnFirstUse(compile: () => Rule['run']): Rule['run'] {
  let run: Rule['run'] | undefined;
  return (scope) => (run ??= new Meter(Infinity, Infinity).run(compile, undefined))(scope);
}
