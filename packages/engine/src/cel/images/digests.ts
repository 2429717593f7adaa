import type { ImageValidatingPolicy, KubeObject } from '@bylaw/api';
import { findImages } from '../../classic/variables/images.ts';
import { canPin, digestOf, ImageFailure, pin } from '../../images/registry-access.ts';
import type { Outcome } from '../../model/result.ts';
import type { SelectedImage } from './selection.ts';
import type { ImageVerifier } from './verifier.ts';

type Spec = ImageValidatingPolicy['spec'];

const VERIFIES = /\bverify(?:Image|Attestation)Signatures\b/;

/** What `validationConfigurations` adds once the validations have passed. */
export function compileConfigurations(spec: Spec): (verifier: ImageVerifier, passed: Outcome) => Outcome {
  const { required, mutateDigest, verifyDigest } = spec.validationConfigurations;
  // A policy that only reads image data verifies nothing, and `required` would have it deny everything.
  const requiresVerification =
    required &&
    [...spec.validations, ...(spec.variables ?? [])].some(({ expression }) => VERIFIES.test(expression));
  const checksDigests = (mutateDigest || verifyDigest) && spec.evaluation?.mode !== 'JSON';

  const pinned = (verifier: ImageVerifier, object: KubeObject, selected: SelectedImage): KubeObject => {
    const { scope } = verifier;
    const { text, jsonPointer } = selected;
    const image = verifier.parse(text);
    if (image.digest) return object;
    if (mutateDigest && (scope.isScan || isKept(verifier, selected))) return object;
    if (mutateDigest && jsonPointer !== undefined && canPin(scope)) {
      return pin(object, jsonPointer, `${text}@${digestOf(scope, image, spec.credentials)}`);
    }
    if (verifyDigest || jsonPointer !== undefined) throw new ImageFailure(`missing digest for ${text}`);
    return object;
  };

  return (verifier, passed) => {
    const unverified =
      requiresVerification && verifier.images.find(({ text }) => !verifier.verified.has(text));
    if (unverified) return { status: 'fail', message: `unverified image ${unverified.text}` };
    const { object } = verifier.scope.request;
    if (!object || !checksDigests) return passed;
    try {
      const patched = verifier.images.reduce((sofar, image) => pinned(verifier, sofar, image), object);
      return patched === object ? passed : { ...passed, patched };
    } catch (thrown) {
      if (thrown instanceof ImageFailure) return { status: 'fail', message: thrown.message };
      throw thrown;
    }
  };
}

/** Pinning an image that is already running would restart its container. */
function isKept({ scope }: ImageVerifier, { text, jsonPointer }: SelectedImage): boolean {
  const { oldObject } = scope.request;
  const before = oldObject ? findImages(scope.with({ object: oldObject }), {}) : [];
  return before.some((image) => image.text === text && image.jsonPointer === jsonPointer);
}
