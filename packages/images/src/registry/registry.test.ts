import { describe, expect, it } from 'vitest';
import { answer, memoryRegistry, REPOSITORY } from '../registry.fixture.ts';
import { loginInSecret } from './keychain.ts';
import { digestOf } from './manifest.ts';
import { Repository } from './repository.ts';
import { Session } from './session.ts';

const BASIC = `Basic ${btoa('ci:s3:cret')}`;
const secrets = {
  pull: {
    '.dockerconfigjson': JSON.stringify({ auths: { 'registry.example': { auth: btoa('ci:s3:cret') } } }),
  },
};
const tagged = { reference: `${REPOSITORY}:v1`, credentials: { secrets: ['absent', 'pull'] } };

function tokenGuard(realm) {
  return (request) => {
    const { authorization } = request.headers;
    if (request.url.startsWith(realm))
      return authorization === BASIC ? answer(request, 200, '{"token":"t"}') : answer(request, 401);
    const challenge = { 'www-authenticate': `Bearer realm="${realm}",service="reg"` };
    return authorization === 'Bearer t' ? undefined : answer(request, 401, '', challenge);
  };
}

describe('authentication', () => {
  it('trades a pull secret for a token, and keeps the token', async () => {
    const registry = memoryRegistry({ secrets, guard: tokenGuard('https://auth.example/token') });
    const { digest } = registry.pushImage('v1');
    expect([await registry.images.digestOf(tagged), await registry.images.digestOf(tagged)]).toEqual([
      digest,
      digest,
    ]);
    expect(registry.requests.map(({ url }) => url).filter((url) => url.includes('token'))).toEqual([
      'https://auth.example/token?service=reg&scope=repository%3Ashop%2Fapp%3Apull',
    ]);
    await expect(registry.images.digestOf({ reference: tagged.reference })).rejects.toMatchObject({
      code: 'forbidden',
    });
  });

  it('answers a basic challenge', async () => {
    const guard = (request) =>
      request.headers.authorization === BASIC
        ? undefined
        : answer(request, 401, '', { 'www-authenticate': 'Basic' });
    const registry = memoryRegistry({ secrets, guard });
    const { digest } = registry.pushImage('v1');
    expect(await registry.images.digestOf(tagged)).toBe(digest);
  });

  it('gives no credentials to a host that the registry redirects to, nor to a token service without TLS', async () => {
    const redirected = (request) => ({
      ...tokenGuard('https://cdn.example/token')(request),
      origin: 'https://cdn.example',
    });
    for (const guard of [redirected, tokenGuard('http://auth.example/token')]) {
      const registry = memoryRegistry({ secrets, guard });
      await expect(registry.images.digestOf(tagged)).rejects.toThrow(/was denied|not an HTTPS URL/);
      expect(registry.requests.filter(({ headers }) => headers.authorization)).toEqual([]);
    }
  });

  it.each([
    ['https://index.docker.io/v1/', 'index.docker.io', true],
    ['docker.io', 'index.docker.io', true],
    ['*.registry.example', 'eu.registry.example', true],
    ['registry.example/shop', 'registry.example', true],
    ['registry.example/sho', 'registry.example', false],
    ['registry.example', 'registry.example.net', false],
    ['registry.example', 'registry.example:5000', false],
    ['*.example', 'eu.registry.example', false],
  ])('takes the entry %s for %s: %s', (server, registry, isUsed) => {
    const login = loginInSecret(JSON.stringify({ [server]: { username: 'ci', password: 'p' } }), {
      registry,
      path: 'shop/app',
    });
    expect(login !== undefined).toBe(isUsed);
  });
});

describe('content', () => {
  it('reads the linux/amd64 image of an index, and resolves to the index', async () => {
    const registry = memoryRegistry();
    const manifests = ['arm64', 'amd64'].map((architecture) => ({
      ...registry.pushImage(architecture),
      platform: { os: 'linux', architecture },
    }));
    const { digest } = registry.pushManifest({ manifests }, 'v1');
    expect(await registry.images.dataOf(tagged)).toMatchObject({
      resolvedImage: `${REPOSITORY}@${digest}`,
      identifier: 'v1',
      configData: { tag: 'amd64' },
      manifestList: { manifests },
    });
  });

  it('never remembers where a tag pointed', async () => {
    const registry = memoryRegistry();
    for (const build of [1, 2]) {
      const { digest } = registry.pushImage('v1', { build });
      expect(await registry.images.digestOf(tagged)).toBe(digest);
      expect((await registry.images.dataOf(tagged)).config).toEqual({ build });
    }
  });

  it('refuses a manifest or a blob that does not have its digest', async () => {
    const registry = memoryRegistry();
    const config = registry.layer('config', '{}');
    const { digest } = registry.pushManifest({ config }, 'v1');
    registry.content.set(`blobs/${config.digest}`, '{"User":"root"}');
    registry.content.set(`manifests/${digest}`, '{}');
    for (const reference of [tagged.reference, `${REPOSITORY}@${digest}`]) {
      await expect(registry.images.dataOf({ reference })).rejects.toThrow('does not have that digest');
    }
  });

  it('refuses what is past its limits before fetching it', async () => {
    const registry = memoryRegistry();
    const image = registry.pushManifest(
      { config: { ...registry.layer('config', '{}'), size: 2 ** 30 } },
      'v1',
    );
    await expect(registry.images.dataOf(tagged)).rejects.toThrow('bytes in one layer');
    for (let count = 0; count <= 100; count++) registry.refer(image, `type-${count}`);
    const query = {
      reference: `${REPOSITORY}@${image.digest}`,
      claim: { of: 'referrer', artifactType: 'sbom' },
    };
    await expect(registry.images.verify(query)).rejects.toThrow('limit of 100 referrers');
  });

  it('tells an outage from an image that is not there', async () => {
    await expect(memoryRegistry().images.digestOf(tagged)).rejects.toMatchObject({ code: 'not-found' });
    const { images } = memoryRegistry({ guard: (request) => answer(request, 503) });
    await expect(images.digestOf(tagged)).rejects.toMatchObject({ code: 'unavailable' });
  });

  it('refuses a repository name that would leave /v2/', async () => {
    const { images, requests } = memoryRegistry();
    await expect(async () => images.digestOf({ reference: 'registry.example/../admin:v1' })).rejects.toThrow(
      'not the name of a repository',
    );
    expect(requests).toEqual([]);
  });
});

describe('a list of referrers in pages', () => {
  function paged(linkAfter) {
    const image = { registry: 'registry.example', path: 'shop/app' };
    const subject = { digest: digestOf(Buffer.from('image')), size: 5 };
    const bodies = ['first', 'second'].map((artifactType) => JSON.stringify({ artifactType, subject }));
    const entries = bodies.map((body) => ({ digest: digestOf(Buffer.from(body)), size: body.length }));
    const hosts = new Set();
    const send = async (request) => {
      const { host, pathname, searchParams } = new URL(request.url);
      hosts.add(host);
      const page = Number(searchParams.get('page'));
      const stored = bodies[entries.findIndex(({ digest }) => pathname.endsWith(digest))];
      const index = JSON.stringify({ manifests: entries.slice(page, page + 1) });
      return answer(request, 200, stored ?? index, { link: linkAfter(page) });
    };
    const repository = new Repository(new Session(image, { send }));
    return { hosts, listing: repository.referrers(subject.digest) };
  }

  it('is read to its end, from the same host', async () => {
    const { hosts, listing } = paged((page) => page === 0 && '<https://other.example/v2?page=1>; rel="next"');
    expect((await listing).map(({ artifactType }) => artifactType)).toEqual(['first', 'second']);
    expect([...hosts]).toEqual(['registry.example']);
  });

  it('is refused if it never ends', async () => {
    const { listing } = paged((page) => `<?page=${page + 1}>; rel=next`);
    await expect(listing).rejects.toThrow('limit of 100 referrers');
  });
});
