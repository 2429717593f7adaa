import { beforeAll, describe, expect, it } from 'vitest';
import { HOUR, issue } from '../authority.fixture.ts';
import { memoryRegistry, REPOSITORY } from '../registry.fixture.ts';
import * as envelopes from './envelopes.fixture.ts';

let root, signer;

beforeAll(async () => {
  root = await issue({ name: 'root', isAuthority: true });
  signer = await issue({ name: 'release', issuer: root });
});

const jws = (target, by = signer, headers) => envelopes.jws(target, [by, root], { headers });
const cose = (target, by = signer) => envelopes.cose(target, [by, root]);

function imageWith(envelope) {
  const registry = memoryRegistry();
  const image = registry.pushImage('v1');
  const attach = (subject, made) =>
    registry.refer(subject, 'application/vnd.cncf.notary.signature', registry.layer(...made));
  attach(image, envelope(image));
  const verify = (claim = { of: 'image' }, certificates = root.pem) =>
    registry.images.verify({
      reference: `${REPOSITORY}@${image.digest}`,
      claim,
      trust: { signer: { type: 'notary', certificates } },
    });
  return { ...registry, image, attach, verify };
}

describe.each([jws, cose])('Notary signatures as $name', (envelope) => {
  it('verifies against the root, or the signing certificate itself', async () => {
    const { verify } = imageWith((image) => envelope(image));
    expect((await verify()).verified).toBe(true);
    expect((await verify(undefined, signer.pem)).verified).toBe(true);
  });

  it('names the cause of a refusal', async () => {
    const stranger = await issue({ name: 'release' });
    const expired = await issue({ name: 'release', issuer: root, until: -1_000 });
    const causeOf = async (made) => (await imageWith(made).verify()).cause;
    expect(await causeOf((image) => envelope(image, stranger))).toContain(
      'not signed by a trusted authority',
    );
    expect(await causeOf((image) => envelope(image, { ...stranger, der: signer.der }))).toContain(
      'invalid signature',
    );
    expect(await causeOf((image) => envelope(image, expired))).toContain('was not valid at');
    expect(await causeOf(() => envelope({ digest: `sha256:${'0'.repeat(64)}` }))).toContain(
      'for another digest',
    );
  });
});

describe('Notary', () => {
  it.each([
    [{ 'io.cncf.notary.expiry': new Date(Date.now() - HOUR).toISOString() }, 'expired'],
    [{ crit: [envelopes.SCHEME, 'io.cncf.notary.verificationPlugin'] }, 'critical header'],
    [{ crit: [envelopes.SCHEME, 'two\r\nlines'] }, 'critical header two lines,'],
    [{ alg: 'none' }, 'algorithm none'],
  ])('refuses the header %j', async (headers, cause) => {
    expect((await imageWith((image) => jws(image, signer, headers)).verify()).cause).toContain(cause);
  });

  it('gives the documents of signed referrers only', async () => {
    const { image, refer, layer, attach, verify } = imageWith((each) => jws(each));
    const claim = { of: 'referrer', artifactType: 'sbom' };
    refer(image, 'sbom', layer('json', '{"signed":false}'));
    expect(await verify(claim)).toEqual({ verified: false, cause: 'no signatures found' });
    const sbom = refer(image, 'sbom', layer('json', '{"signed":true}'));
    attach(sbom, jws(sbom));
    expect(await verify(claim)).toEqual({ verified: true, payloads: [{ signed: true }] });
  });
});
