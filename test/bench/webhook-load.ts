import { randomUUID } from 'node:crypto';
import { Agent, request as post } from 'node:https';
import { requestToCreate } from '@bylaw/engine';
import type { Stack } from '../harness/index.ts';
import { cpuMs, fromClients, percentile, type Figures } from './measure.ts';
import type { pod } from './workload.ts';

const CLIENTS = 16;
const TURN_MS = 2000;
const DISTINCT_REVIEWS = 2000;

export interface Webhook {
  url: string;
  agent: Agent;
  pid: number;
  denies: (serial: number) => boolean;
}

export async function registeredWebhook(stack: Stack, denies: Webhook['denies']): Promise<Webhook> {
  const { clientConfig } = (await stack.kube.list('ValidatingWebhookConfiguration'))
    .flatMap(({ webhooks = [] }) => webhooks)
    .find(({ rules = [] }) => rules.some(({ resources }) => resources.includes('pods')));
  const agent = new Agent({ keepAlive: true, ca: Buffer.from(clientConfig.caBundle, 'base64') });
  return { url: clientConfig.url, agent, pid: stack.process('admission').pid, denies };
}

/** They are written out beforehand, or the client would be the limit of every rate. */
export function reviewsOf(podOf: (serial: number) => ReturnType<typeof pod>, dryRun: boolean) {
  return Array.from({ length: DISTINCT_REVIEWS }, (_, serial) => {
    const object = podOf(serial);
    Object.assign(object.metadata, { uid: randomUUID() });
    const userInfo = { username: 'bench' };
    const request = { ...requestToCreate(object, 'pods'), uid: randomUUID(), userInfo, dryRun };
    return Buffer.from(
      JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request }),
    );
  });
}

/** One turn of load. It fails on a wrong verdict. */
export async function load(webhook: Webhook, reviews: Buffer[]): Promise<Figures> {
  const latencies: number[] = [];
  const [start, cpuAtStart] = [performance.now(), cpuMs(webhook.pid)];
  let sent = 0;
  await fromClients(CLIENTS, async () => {
    const serial = sent++ % reviews.length;
    const sentAt = performance.now();
    const { response } = JSON.parse(await exchange(webhook, reviews[serial]));
    latencies.push(performance.now() - sentAt);
    if (response.allowed === webhook.denies(serial))
      throw new Error(`wrong verdict: ${JSON.stringify(response)}`);
    return performance.now() < start + TURN_MS;
  });
  return {
    rate: latencies.length / (performance.now() - start),
    cpu: (cpuMs(webhook.pid) - cpuAtStart) / latencies.length,
    p99: percentile(latencies, 0.99),
  };
}

function exchange({ url, agent }: Webhook, body: Buffer) {
  return new Promise<string>((resolve, reject) => {
    const options = { method: 'POST', agent, headers: { 'content-type': 'application/json' } };
    const request = post(url, options, (response) => {
      let text = '';
      response.setEncoding('utf8').on('data', (part) => (text += part));
      response.on('end', () => resolve(text));
    });
    request.on('error', reject).end(body);
  });
}
