import type { ImageValidatingPolicy } from '@bylaw/api';
import {
  DYN,
  fail,
  func,
  INT,
  isMap,
  listType,
  lookUp,
  mapType,
  opaqueType,
  STRING,
  variable,
  type Declaration,
  type Value,
} from '@bylaw/cel';
import { setOwnValue } from '@bylaw/formats';
import { CONTAINER_GROUPS } from './selection.ts';
import type { ImageVerifier } from './verifier.ts';

/** No expression can spell this name. */
const VERIFIER = '@verifier';

/** A function has no context, so a macro of its name hands it the verifier as a first argument. */
function withVerifier(overload: ReturnType<typeof func>): Declaration[] {
  const { name, parameters } = overload;
  const hidden = `${name} `;
  return [
    { ...overload, name: hidden },
    {
      name,
      isMethod: false,
      arity: [parameters.length - 1, parameters.length - 1],
      compile: (call, compiler) =>
        compiler.compile({
          ...call,
          name: hidden,
          args: [{ ...call, kind: 'name', name: VERIFIER }, ...call.args],
        }),
    },
  ];
}

function nameOf(value: Value): string {
  const name = isMap(value) ? lookUp(value, 'name') : value;
  return typeof name === 'string' ? name : fail('expected an entry of attestors or attestations');
}

function byName<Entry extends { name: string }>(entries: readonly Entry[] = []): Record<string, Entry> {
  return Object.fromEntries(entries.map((entry) => [entry.name, entry]));
}

/** The variables and functions that an ImageValidatingPolicy has beyond those of other kinds. */
export function verificationLibrary(spec: ImageValidatingPolicy['spec']): Declaration<ImageVerifier>[] {
  const self = opaqueType<ImageVerifier>('imageverify.Context');
  const groups = [...CONTAINER_GROUPS, ...(spec.images ?? []).map(({ name }) => name)];
  const [attestors, attestations] = [byName(spec.attestors), byName(spec.attestations)];
  return [
    variable(VERIFIER, self, (verifier: ImageVerifier) => self.wrap(verifier)),
    variable('attestors', mapType(STRING, DYN), () => attestors),
    variable('attestations', mapType(STRING, DYN), () => attestations),
    variable('images', mapType(STRING, listType(STRING)), ({ images }: ImageVerifier) => {
      const byGroup: Record<string, string[]> = {};
      for (const name of groups) setOwnValue(byGroup, name, []);
      for (const { group, text } of images) byGroup[group]?.push(text);
      return byGroup;
    }),
    ...[
      func('verifyImageSignatures', [self, STRING, listType(DYN)], INT, ({ content }, image, signers) =>
        content.count(image, signers.map(nameOf)),
      ),
      func(
        'verifyAttestationSignatures',
        [self, STRING, DYN, listType(DYN)],
        INT,
        ({ content }, image, attestation, signers) =>
          content.count(image, signers.map(nameOf), nameOf(attestation)),
      ),
      func('extractPayload', [self, STRING, DYN], DYN, ({ content }, image, attestation) =>
        content.payload(image, nameOf(attestation)),
      ),
      func('getImageData', [self, STRING], DYN, ({ content }, image) => content.data(image)),
    ].flatMap(withVerifier),
  ];
}
