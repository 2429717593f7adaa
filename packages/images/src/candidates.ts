import type { SignatureVerdict } from '@bylaw/api';
import type { Json } from '@bylaw/formats';
import { oneLine, Rejection } from './errors.ts';

/** Checks one signature. It gives what was signed, or nothing if that is not what is asked for, or throws a Rejection. */
export type Candidate = () => Promise<readonly Json[] | undefined>;

const MAX_CAUSES = 3;
const MAX_CAUSE_LENGTH = 800;

/**
 * One good signature is enough, whatever others lie beside it. With `every`, all the good ones are gathered,
 * since a policy's conditions must hold for each.
 */
export async function tryCandidates(
  candidates: AsyncIterable<Candidate> | Iterable<Candidate>,
  { every = false, whenNone }: { every?: boolean; whenNone: string },
): Promise<SignatureVerdict> {
  const causes = new Set<string>();
  let payloads: Json[] | undefined;
  for await (const candidate of candidates) {
    try {
      const signed = await candidate();
      if (signed) payloads = [...(payloads ?? []), ...signed];
      if (payloads && !every) break;
    } catch (error) {
      if (!(error instanceof Rejection)) throw error;
      // A cause may quote the signature, which anyone may have written.
      causes.add(oneLine(error.message, MAX_CAUSE_LENGTH));
    }
  }
  if (payloads) return { verified: true, payloads };
  return { verified: false, cause: [...causes].slice(0, MAX_CAUSES).join('; ') || whenNone };
}
