import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { SERVICE_NODE_OPTIONS } from '@bylaw/local-stack';
import { describe, expect, test } from 'vitest';
import { output, ROOT, run } from '../harness/index.ts';
import { bylawUp, scratchFolder } from '../harness/up.ts';

const NPM_QUIET = ['--no-audit', '--no-fund', '--loglevel=error'];

/** The working tree as a fresh clone would have it. */
async function freshCopy(keep: (path: string) => boolean = () => true) {
  const copy = scratchFolder();
  const listed = await output(['git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    cwd: ROOT,
  });
  for (const path of listed.split('\0')) {
    if (path && keep(path) && existsSync(join(ROOT, path))) cpSync(join(ROOT, path), join(copy, path));
  }
  return copy;
}

async function expectApplyToWork(command: string[]) {
  const demo = join(ROOT, 'examples/demo');
  const args = ['apply', join(demo, 'policies.yaml'), '--resource', join(demo, 'denied-pod.yaml')];
  expect(await run([...command, ...args], { cwd: scratchFolder() })).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('pass: 0, fail: 2'),
  });
}

async function expectInstallToWork(...source: string[]) {
  const prefix = scratchFolder();
  await output(['npm', 'install', '--global', '--prefix', prefix, ...NPM_QUIET, ...source], { cwd: prefix });
  const command = [join(prefix, 'bin/bylaw')];
  await expectApplyToWork(command);
  expect((await bylawUp([], { command, cwd: prefix })).printed()).toMatch(
    /through RabbitMQ[^]*NamespacedPolicyViolation/,
  );
}

describe('outside the checkout, up and apply work', () => {
  test('from npm pack', async () => {
    const copy = await freshCopy();
    await output(['npm', 'pack', ...NPM_QUIET], { cwd: copy });
    await expectInstallToWork(
      ...readdirSync(copy)
        .filter((name) => name.endsWith('.tgz'))
        .map((name) => join(copy, name)),
    );
  });

  test("and so does the library's example, with its types", async () => {
    const copy = await freshCopy();
    await output(['npm', 'pack', ...NPM_QUIET], { cwd: copy });
    const [archive] = readdirSync(copy).filter((name) => name.endsWith('.tgz'));
    const cwd = scratchFolder();
    await output(['npm', 'install', '--prefix', cwd, ...NPM_QUIET, join(copy, archive)], { cwd });
    cpSync(join(cwd, 'node_modules/bylaw/examples'), join(cwd, 'examples'), { recursive: true });
    const nodeTypes = ['--types', 'node', '--typeRoots', join(ROOT, 'node_modules/@types')];
    const tsc = [join(ROOT, 'node_modules/.bin/tsc'), '--strict', '--module', 'nodenext', ...nodeTypes];
    await output([...tsc, 'examples/library/check.mts'], { cwd });
    // The example runs without the chunks that hold the Kubernetes client, so it does not load them.
    const dist = join(cwd, 'node_modules/bylaw/dist');
    const client = readdirSync(dist, { recursive: true })
      .filter((name) => name.endsWith('.js'))
      .map((name) => join(dist, name))
      .filter((file) =>
        /^\/\/ (node_modules\/@kubernetes|packages\/cluster\/src\/client\/transport)/m.test(
          readFileSync(file, 'utf8'),
        ),
      );
    expect(client).not.toEqual([]);
    client.forEach((file) => rmSync(file));
    expect(await output([process.execPath, 'examples/library/check.mjs'], { cwd })).toMatch(
      /^pinned: allowed\nfloating: denied\n {2}fails \S+ at spec\.containers\.0\.image/,
    );
  });

  test('from a git URL', async () => {
    const cwd = await freshCopy();
    const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com'];
    for (const args of [['init'], ['add', '.'], [...author, 'commit', '-m', 'Test']])
      await output(['git', ...args], { cwd });
    await expectInstallToWork('--install-links', `git+file://${cwd}`);
  });
});

/** Carries out the Dockerfile's instructions, each stage in a folder that stands for its root. */
async function buildImage(context: string) {
  const stages = new Map<string, string>();
  const image = { root: '', cwd: '', user: 'root', entrypoint: [] as string[] };
  for (const line of readFileSync(join(ROOT, 'Dockerfile'), 'utf8')
    .split('\n')
    .filter((text) => /^[A-Z]/.test(text))) {
    const [instruction, ...words] = line.split(' ');
    if (instruction === 'FROM') stages.set(words.at(-1), (image.root = scratchFolder()));
    else if (instruction === 'WORKDIR')
      mkdirSync((image.cwd = join(image.root, words[0])), { recursive: true });
    else if (instruction === 'USER') image.user = words[0];
    else if (instruction === 'ENTRYPOINT') image.entrypoint = JSON.parse(words.join(' '));
    else if (instruction === 'COPY') {
      const from = words[0].startsWith('--from=')
        ? stages.get(words.shift()!.slice('--from='.length))!
        : context;
      const target = words.pop()!;
      for (const source of words) {
        cpSync(join(from, source), join(image.cwd, target, target.endsWith('/') ? basename(source) : ''), {
          recursive: true,
        });
      }
    } else if (line.startsWith('RUN ln -s ')) {
      const [target, link] = words.slice(2).map((path) => join(image.root, path));
      mkdirSync(dirname(link), { recursive: true });
      symlinkSync(target, link);
    } else if (instruction === 'RUN') await output(['/bin/sh', '-c', words.join(' ')], { cwd: image.cwd });
    else expect(['ENV', 'EXPOSE', 'CMD']).toContain(instruction);
  }
  return image;
}

test("the Dockerfile's steps give a command that runs without root, node_modules or writing to its files", async () => {
  const allowed = readFileSync(join(ROOT, '.dockerignore'), 'utf8').match(/(?<=^!).*/gm) ?? [];
  const { root, cwd, user, entrypoint } = await buildImage(
    await freshCopy((path) => allowed.includes(path.split('/')[0])),
  );
  expect(user).toMatch(/^[1-9]\d*:/);
  const files = () => readdirSync(root, { recursive: true });
  const before = files();
  expect(before.join()).not.toContain('node_modules');

  const command = entrypoint.map((name) => join(root, 'usr/local/bin', name));
  await expectApplyToWork(command);
  const up = await bylawUp([], {
    command,
    cwd,
    env: { HOME: root, TMPDIR: root, XDG_CACHE_HOME: cacheHome() },
  });
  expect(up.printed()).toContain('NamespacedPolicyViolation');
  expect(files()).toEqual(before);
});

test('`bylaw up` and the benchmarks give the services the Node options of the image', () => {
  const inImage = /^ENV .*NODE_OPTIONS=(\S+)/m.exec(readFileSync(join(ROOT, 'Dockerfile'), 'utf8'))?.[1];
  expect(inImage).toBe(SERVICE_NODE_OPTIONS);
});

function cacheHome() {
  return process.env.XDG_CACHE_HOME || join(process.env.HOME ?? '', '.cache');
}
