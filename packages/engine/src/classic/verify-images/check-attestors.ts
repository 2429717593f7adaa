import { pemBlocks, type Attestor, type AttestorSet, type ImageVerification } from '@bylaw/api';
import { checkExtensions, checkHash, checkIdentity, checkKeyReference } from '../../images/signer-checks.ts';
import type { Site } from '../../model/problem.ts';

const SIGNER_FIELDS = ['keys', 'certificates', 'keyless', 'attestor'] as const;

export function checkAttestorSets(
  sets: readonly AttestorSet[] | undefined,
  site: Site,
  isNotary = false,
): void {
  sets?.forEach((set, index) => checkSet(set, site.at(index), isNotary));
}

/** The older spelling names one signer: a key, or else an identity. */
export function checkOlderSigner(written: ImageVerification, site: Site): void {
  checkKeyReference(written.key, site.at('key'));
  checkExtensions(written.additionalExtensions, site.at('additionalExtensions'));
  for (const field of ['issuer', 'subject', 'roots', 'additionalExtensions'] as const) {
    if (written.key && Object.keys(written[field] ?? {}).length > 0)
      site.at(field).refuse('cannot be checked of a signature by key: remove it, or use attestors');
  }
}

function checkSet({ count = 0, entries = [] }: AttestorSet, site: Site, isNotary: boolean): void {
  if (entries.length === 0)
    site.at('entries').refuse('An entry is required: add keys, certificates or keyless');
  const signers = entries.reduce(
    (sum, { keys }) => sum + Math.max(pemBlocks(keys?.publicKeys ?? '').length, 1),
    0,
  );
  if (count > signers) site.at('count').refuse(`Count cannot exceed length of entries, which is ${signers}`);
  entries.forEach((entry, index) => checkEntry(entry, site.at('entries', index), isNotary));
}

function checkEntry(entry: Attestor, site: Site, isNotary: boolean): void {
  const { keys, certificates, keyless, attestor } = entry;
  if (SIGNER_FIELDS.filter((field) => entry[field]).length !== 1)
    site.refuse(`set exactly one of ${SIGNER_FIELDS.join(', ')}`);
  if (isNotary && (keys || keyless))
    site.refuse('Notary verifies with certificates only: remove keys and keyless');
  const { rekor, ctlog } = certificates ?? {};
  if (isNotary && ((rekor?.pubkey && !rekor.ignoreTlog) || (ctlog?.pubkey && !ctlog.ignoreSCT)))
    site.at('certificates').refuse('Notary signatures are in no log: remove rekor and ctlog.pubkey');
  checkHash(entry.signatureAlgorithm, site.at('signatureAlgorithm'));
  if (attestor) checkSet(attestor, site.at('attestor'), isNotary);
  if (keys) checkKeys(keys, site.at('keys'));
  if (certificates && !certificates.cert && !certificates.certChain)
    site.at('certificates').refuse('cert or certChain required');
  if (keyless) checkKeyless(keyless, site.at('keyless'));
}

function checkKeys(
  { publicKeys, kms, secret, signatureAlgorithm }: NonNullable<Attestor['keys']>,
  site: Site,
): void {
  if (!publicKeys && !kms && !secret) site.refuse('A public key, kms key or secret is required');
  checkKeyReference(publicKeys, site.at('publicKeys'));
  checkKeyReference(kms, site.at('kms'));
  checkHash(signatureAlgorithm, site.at('signatureAlgorithm'));
}

function checkKeyless(keyless: NonNullable<Attestor['keyless']>, site: Site): void {
  const { rekor, roots, subject, subjectRegExp, additionalExtensions } = keyless;
  if (!rekor?.url && !roots) site.refuse('Either Rekor URL or roots are required: set rekor.url, or roots');
  if (!subject && !subjectRegExp && !roots && !additionalExtensions) {
    site.warn('anyone can get a keyless certificate: set subject and issuer');
  }
  checkIdentity(keyless, site);
  checkExtensions(additionalExtensions, site.at('additionalExtensions'));
}
