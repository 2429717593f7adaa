// The built command loads some libraries only when a policy or a kubeconfig needs them. It needs no cluster.
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { toYaml } from '@bylaw/formats';
import { expect, it, onTestFinished } from 'vitest';
import { denyWhen, needsTeam, pod } from '../../packages/cli/src/command-line.fixture.ts';
import { certificate } from '../../packages/formats/src/x509/certificate.fixture.ts';
import { ROOT, run } from '../harness/run.ts';

const LIST_LOADED = "process.on('exit', () => console.error(Object.keys(require.cache).join('\\n')));";
const [TLS_HANDSHAKE, SOCKS_VERSION] = [22, 5];

const cleanup = {
  apiVersion: 'kyverno.io/v2',
  kind: 'ClusterCleanupPolicy',
  metadata: { name: 'sweep' },
  spec: { schedule: '61 * * * *', match: { any: [{ resources: { kinds: ['Pod'] } }] } },
};
const commonName = '{{ x509_decode(request.object.metadata.annotations.tls).Subject.CommonName }}';

it.each([
  [[], needsTeam(), 'fail: 1'],
  [
    ['regular-expressions.cjs'],
    denyWhen("{{ regex_match('^w.b$', request.object.metadata.name) }}", true),
    'fail: 1',
  ],
  [['asn1.cjs'], denyWhen(commonName, 'pay.shop.test'), 'fail: 1'],
  [['cron.cjs'], cleanup, 'got value 61'],
])('apply loads just %j for a policy that needs no more', async (libraries, policy, outcome) => {
  const files = { 'policy.yaml': policy, 'pod.yaml': pod('web', {}, { annotations: { tls: certificate } }) };
  const { output, loaded } = await runBuilt(['apply', 'policy.yaml', '-r', 'pod.yaml'], files);
  expect(output).toContain(outcome);
  expect(loaded).toEqual(libraries);
});

it.each([
  [[], undefined, TLS_HANDSHAKE],
  [['socks.cjs'], 'socks5', SOCKS_VERSION],
])('a call to a cluster loads just %j if its proxy is %s', async (libraries, scheme, firstByte) => {
  const heard = new Set();
  const server = createServer((socket) =>
    socket.once('data', ([byte]) => (heard.add(byte), socket.destroy())),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const address = `127.0.0.1:${server.address().port}`;
  const cluster = { server: `https://${address}`, ...(scheme && { 'proxy-url': `${scheme}://${address}` }) };
  const kubeconfig = {
    clusters: [{ name: 'one', cluster }],
    users: [{ name: 'one', user: { token: 'none' } }],
    contexts: [{ name: 'one', context: { cluster: 'one', user: 'one' } }],
    'current-context': 'one',
  };
  const { output, loaded } = await runBuilt(['violations'], { kubeconfig });
  expect(output).toContain('cannot reach the API server');
  expect({ loaded, heard: [...heard] }).toEqual({ loaded: libraries, heard: [firstByte] });
});

async function runBuilt(args, files) {
  const cwd = mkdtempSync(join(tmpdir(), 'bylaw-on-demand-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  writeFileSync(join(cwd, 'list.cjs'), LIST_LOADED);
  for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), toYaml(content));
  const bylaw = [process.execPath, '--require', './list.cjs', join(ROOT, 'dist/bylaw.js')];
  const env = { KUBECONFIG: join(cwd, 'kubeconfig'), NO_PROXY: '*', no_proxy: '*' };
  const { stdout, stderr } = await run([...bylaw, ...args], { cwd, env });
  return { output: stdout + stderr, loaded: stderr.match(/(?<=dist\/)[\w-]+\.cjs$/gm) ?? [] };
}
