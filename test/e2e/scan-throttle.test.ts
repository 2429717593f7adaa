import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { referenceTo, VIOLATION_EVENTS } from '@bylaw/api';
import { RabbitBroker } from '@bylaw/messaging';
import { expect, onTestFinished, test } from 'vitest';
import { ApiProxy } from '../faults/api-proxy.ts';
import { startStack, teamPolicy, waitFor } from '../harness/index.ts';

/** More than the 2 s for which the API server holds back the first creates of a new kind. */
const BUSY_SERVER_MS = 3_000;

test("on a slow API server a scan's writes wait, and live ones pass them", async () => {
  const stack = await startStack({ services: [] });
  onTestFinished(() => stack.stop());
  const { kube, plane } = stack;
  const proxy = new ApiProxy(plane.endpoint);
  await proxy.listen();
  onTestFinished(() => proxy.close());
  const broker = new RabbitBroker({ url: stack.rabbitmq.url, retryDelays: [] });
  onTestFinished(() => broker.close());
  const policy = { ...referenceTo(await kube.apply(teamPolicy('default', 'Audit'))), generation: 1 };
  await proxy.startBehind(stack, 'violation-writer');

  const publishEight = async (source) => {
    for (let index = 0; index < 8; index++) {
      const uid = `${source}-${randomUUID()}`;
      const resource = { apiVersion: 'v1', kind: 'Pod', namespace: 'default', name: uid, uid };
      const sets = [{ policy, type: 'validate', results: [{ rule: 'team', status: 'pass', message: '' }] }];
      await broker.publish(VIOLATION_EVENTS, { type: 'results', time: Date.now(), source, resource, sets });
    }
  };
  const done = () => stack.metric('violation-writer', 'bylaw_messages_total', { outcome: 'done' });
  await publishEight('scan');
  await expect.poll(done).toBe(8);

  // Each round meets a slow server, and tells how many of the scan's writes began before the last live one.
  const round = async () => {
    const before = await done();
    const sources = [];
    proxy.interfere = ({ url }) => {
      sources.push(...(/(?<=\/policyreports\/)(?:scan|admission)/.exec(url) ?? []));
      return sleep(BUSY_SERVER_MS, undefined);
    };
    await publishEight('scan');
    await publishEight('admission');
    await waitFor('the writes', async () => (await done()) === before + 16);
    return sources.slice(0, sources.lastIndexOf('admission')).filter((source) => source === 'scan').length;
  };
  await expect.poll(round).toBe(4);
  expect(await stack.metric('violation-writer', 'bylaw_scan_concurrency')).toBe(4);
});
