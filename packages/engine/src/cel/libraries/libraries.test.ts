import { describe, expect, test } from 'vitest';
import { pod } from '../../engine.fixture.ts';
import { LookupError } from '../../index.ts';
import { celPolicy, outcome, SERVED, validating } from '../cel.fixture.ts';

const PASSED = { status: 'pass', message: 'success' };

describe("Kyverno's libraries", () => {
  test.each([
    "image('ghcr.io/shop/app:2').registry() == 'ghcr.io' && image('redis').repository() == 'library/redis'",
    "parseServiceAccount('system:serviceaccount:shop:web').Name == 'web'",
    "hash.sha1('') == 'da39a3ee5e6b4b0d3255bfef95601890afd80709'",
    "type(json.unmarshal('[2]')[0]) == double && yaml.parse('a: [no]').a == [false]",
    `json.marshal({'b': [1], 'a': [2]}) == '{"a":[2],"b":[1]}'`,
    "gzip.decompress(gzip.compress('text')) == 'text'",
    "math.round(3.14159, 2) == 3.14 && random('x[0-9]{4}').size() == 5",
    "time.toCron(time.truncate(timestamp('2025-06-07T08:29:00Z'), duration('15m'))) == '15 8 7 6 6'",
    "time.now() > timestamp('2020-01-01T00:00:00Z')",
    "listObjToMap(object.spec.containers, object.spec.containers, 'name', 'image') == {'app': 'app:1'}",
    'object.spec.containers.all(image, image(image.image).tag() == "1")',
  ])('hold that %s', async (expression) => {
    expect(await outcome(validating(expression), pod())).toEqual(PASSED);
  });

  test.each([
    [
      'ValidatingPolicy',
      "resource.Get('v1', 'configmaps', 'a', 'b')",
      'GET /api/v1/namespaces/a/configmaps/b',
    ],
    [
      'ValidatingPolicy',
      "resource.list(resource.toGVR('v1', 'Pod'), '', {'a': 'b'})",
      'GET /api/v1/pods?labelSelector=a%3Db',
    ],
    [
      'ValidatingPolicy',
      "resource.Post('x.example/v1', 'reviews', {'a': 1})",
      'POST /apis/x.example/v1/reviews',
    ],
    ['NamespacedValidatingPolicy', "resource.List('v1', 'pods')", 'GET /api/v1/namespaces/shop/pods'],
  ])('in a %s, make of %s the call %s', async (kind, call, expected) => {
    const calls = [];
    const api = async ({ method, path }) =>
      calls.push(`${method} ${path}`) && { apiVersion: 'v1', kind: 'Any' };
    const policy = celPolicy(kind, { validations: [{ expression: `has(${call}.kind)` }] });
    expect(await outcome(policy, pod(), { lookups: { api, apiResources: () => SERVED } })).toEqual(PASSED);
    expect(calls).toEqual([expected]);
  });

  test('keep a name from leaving its place in the path', async () => {
    const policy = validating("has(resource.Get('v1', 'configmaps', 'a', '../secrets/b').data)");
    expect((await outcome(policy, pod())).message).toContain('cannot be a name');
  });

  test('keep an apiVersion from leading to another path', async () => {
    const paths = [];
    const lookups = { api: ({ path }) => paths.push(path) && {} };
    await outcome(validating("has(resource.Get('v1?watch=1', 'pods', 'a', 'b').data)"), pod(), { lookups });
    const policy = validating("has(resource.Get('v1%2Fsecrets', 'pods', 'a', 'b').data)");
    expect((await outcome(policy, pod(), { lookups })).message).toContain('cannot be a name');
    expect(paths).toEqual(['/api/v1%3Fwatch%3D1/namespaces/a/pods/b']);
  });

  test('turn a failed look-up into an error, which || can absorb', async () => {
    const lookups = { api: () => Promise.reject(new LookupError('not-found', 'gone')) };
    const missing = "has(resource.Get('v1', 'configmaps', 'a', 'b').data)";
    expect(await outcome(validating(missing), pod(), { lookups })).toMatchObject({
      status: 'error',
      message: 'error: failed to get resource: configmaps "b" not found',
    });
    expect(await outcome(validating(`${missing} || true`), pod(), { lookups })).toEqual(PASSED);
  });

  test('give null for a global context entry that does not exist, but not for one that failed', async () => {
    const failing = (code) => ({
      lookups: { globalContext: () => Promise.reject(new LookupError(code, 'no')) },
    });
    const policy = validating("globalContext.Get('a') == null");
    expect(await outcome(policy, pod(), failing('not-found'))).toEqual(PASSED);
    expect(await outcome(policy, pod(), failing('unavailable'))).toMatchObject({ status: 'error' });
  });

  test('give the status of an HTTP answer beside its content', async () => {
    const http = async ({ method, body, headers }) => ({
      status: 403,
      body: JSON.stringify(method === 'GET' ? [headers.a] : body),
    });
    const expression = `http.Get('https://a.example', {'a': 'b'}) == {'body': dyn(['b']), 'statusCode': dyn(403)}
      && http.Post('https://a.example', {'n': 1}) == {'n': 1, 'statusCode': 403}`;
    expect(await outcome(validating(expression), pod(), { lookups: { http } })).toEqual(PASSED);
  });
});
