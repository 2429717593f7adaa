// Every setting of every service. The key `metricsPort` is the variable BYLAW_METRICS_PORT.
import * as z from 'zod';
import { addressRange, duration, listOf, port, size, text, toggle, url, wholeNumber } from './values.ts';

const PROCESS = {
  namespace: text().prefault('bylaw').describe('The namespace that Bylaw runs in.'),
  podName: text()
    .optional()
    .describe("This replica's name in Leases. By default, the host name and the process id."),
  logLevel: z
    .enum(['trace', 'debug', 'info', 'warn', 'error', 'silent'])
    .prefault('info')
    .describe('The least severe level that is logged. `debug` logs each request and message.'),
  listenAddress: text()
    .prefault('127.0.0.1')
    .describe('The address that servers bind. A pod uses `0.0.0.0`.'),
  metricsPort: port().prefault('8000').describe('The port of `/metrics`, `/healthz` and `/readyz`.'),
  kyvernoMetrics: toggle()
    .prefault('false')
    .describe("Also export Kyverno's six main metric families, under their own names."),
  tracing: toggle()
    .prefault('false')
    .describe("Send [traces](metrics.md#traces) by OTLP, as OpenTelemetry's `OTEL_*` variables say."),
  stopDelay: duration()
    .prefault('0')
    .describe('How long to keep serving after SIGTERM, while the Service stops sending requests.'),
  stopTimeout: duration().prefault('20s').describe('How long finishing the work in hand may then take.'),
};

const QUEUES = {
  amqpUrl: url('amqp', 'amqps').optional().describe('RabbitMQ. Without it, queues live inside the process.'),
  redisUrl: url('redis', 'rediss')
    .optional()
    .describe(
      'Redis, also [with Sentinel or as a cluster](install.md#your-own-rabbitmq-and-redis). Without it, keys live inside the process.',
    ),
  concurrency: wholeNumber(1, 1024).prefault('16').describe('How many messages a worker handles at once.'),
  retryDelays: listOf(duration())
    .prefault('1s,10s,1m')
    .describe('The delay before each retry of a failed message. After the last, it is parked.'),
};

const POLICIES = {
  configMap: text()
    .prefault('bylaw')
    .describe("The ConfigMap of filters, in Bylaw's namespace. It has the keys of Kyverno's."),
  exceptionNamespaces: listOf(text())
    .prefault('')
    .describe('The namespaces whose PolicyExceptions count, or `*`. Without any, exceptions are off.'),
  unknownAuthorRole: text()
    .prefault('admin')
    .describe(
      'The ClusterRole whose rights a namespaced policy has, in its namespace, while its author is unknown.',
    ),
  namespacePolicySize: size()
    .prefault('4Mi')
    .describe('How large the specs of all policies in one namespace may be together.'),
  allowedAddresses: listOf(addressRange())
    .prefault('')
    .describe("Loopback and link-local addresses or CIDRs that a policy's URL may reach all the same."),
  lookupTimeout: duration().prefault('8s').describe('How long one API or URL call of a policy may take.'),
  lookupSize: size().prefault('16Mi').describe('How large the answer to one such call may be.'),
};

const IMAGES = {
  imagePullSecrets: listOf(text())
    .prefault('')
    .describe(
      "Pull secrets in Bylaw's namespace, tried after a cluster policy's own. Namespaced policies never use them.",
    ),
  registryProviders: listOf(z.enum(['default', 'amazon', 'azure', 'google', 'github']))
    .prefault('default')
    .describe(
      'The credential providers of every cluster policy, beside its own: any of `default`, `amazon`, `azure`, `google` and `github`.',
    ),
  notaryRevocation: z
    .enum(['strict', 'best-effort', 'off'])
    .prefault('strict')
    .describe(
      '`strict` denies a Notary signature whose revocation status cannot be learned, `best-effort` accepts it, and `off` does not ask.',
    ),
  imageCacheLifetime: duration()
    .prefault('1h')
    .describe('How long a digest that was verified is not verified again. `0` turns that off.'),
  sigstoreTrustedRoot: text()
    .optional()
    .describe("A `trusted_root.json` file. Without it, Sigstore's trust root comes by TUF."),
  sigstoreTufMirror: url('https', 'http')
    .optional()
    .describe("A TUF repository in place of the public instance's."),
  sigstoreTufRoot: text().optional().describe('The `root.json` file of that repository.'),
};

const ADMISSION = {
  admissionPort: port().prefault('9443').describe('The HTTPS port of the webhooks.'),
  admissionUrl: url('https')
    .optional()
    .describe('Where the API server reaches admission, if not through the Service.'),
  admissionService: text()
    .prefault('bylaw-admission')
    .describe('The Service in front of admission, on port 443.'),
  webhookTimeout: wholeNumber(1, 30)
    .prefault('10')
    .describe('Seconds that the API server waits for a verdict, unless a policy sets its own.'),
  publishBuffer: size()
    .prefault('32Mi')
    .describe('How much admission holds for RabbitMQ. Past it, work is dropped and a scan follows.'),
  certificateSecret: text()
    .prefault('bylaw-admission-tls')
    .describe("The Secret with admission's `tls.crt`, `tls.key` and `ca.crt`."),
  manageCertificates: toggle()
    .prefault('true')
    .describe('Whether the controller issues and rotates that Secret. Turn it off to bring your own.'),
  certificateLifetime: duration()
    .prefault('365d')
    .describe('How long issued certificates last. They are replaced after two thirds of it.'),
  clientCaFile: text()
    .optional()
    .describe(
      'A PEM file. If set, only a caller with a client certificate from these CAs counts as the API server.',
    ),
  clientNames: listOf(text())
    .prefault('')
    .describe('The common names that such a certificate may have. By default, any.'),
  webhookOwner: text()
    .prefault('bylaw:controller')
    .describe('The ClusterRole that owns the webhook configurations, so that uninstalling it removes them.'),
  leaseDuration: duration()
    .prefault('15s')
    .describe('How long a silent leader, or a silent admission replica, still counts as alive.'),
  serviceAccountPrefix: text()
    .prefault('bylaw-')
    .describe("Each service's ServiceAccount is named by this prefix and the service."),
  serviceAccount: text()
    .optional()
    .describe('The one ServiceAccount of all services, where they share a pod. It overrides the prefix.'),
};

const REPORTING = {
  violations: toggle().prefault('true').describe('Whether violations are written.'),
  reports: toggle().prefault('true').describe('Whether reports are written.'),
  reportScope: z
    .enum(['all', 'top-level'])
    .prefault('all')
    .describe(
      '`top-level` writes no report for [what a workload controls](reports.md#fewer-reports), such as its Pods.',
    ),
  events: toggle().prefault('true').describe('Whether Events are written.'),
  reportApi: z
    .enum(['wgpolicyk8s.io', 'openreports.io'])
    .prefault('wgpolicyk8s.io')
    .describe('The API group that reports are written in.'),
  teamLabel: text()
    .prefault('team')
    .describe('The label of a namespace that names its team, for violations.'),
  denialLifetime: duration().prefault('7d').describe('How long a denial is kept after it last happened.'),
  denialsPerNamespace: wholeNumber(0, 100_000)
    .prefault('100')
    .describe('The most denials that one namespace holds. Further ones are only counted in a metric.'),
  commitTimeout: duration()
    .prefault('1m')
    .describe('How long an admitted request may take to be stored before it counts as refused.'),
  maxAuditDelay: duration()
    .prefault('15s')
    .describe('How long audits may be held back while the API server is busy. `0` never holds them back.'),
  scanInterval: duration()
    .prefault('1h')
    .describe('The time between scans of the whole cluster. `0` turns them off.'),
  scanPageSize: wholeNumber(1, 5000).prefault('100').describe('How many resources a worker scans at once.'),
  omitEvents: listOf(
    z.enum(['PolicyViolation', 'PolicyError', 'PolicyApplied', 'PolicySkipped', 'PolicyPaused']),
  )
    .prefault('PolicyApplied,PolicySkipped')
    .describe('The reasons of Events that are not written. Set it empty to write all.'),
};

const CLEANUP = {
  ttlInterval: duration()
    .prefault('1m')
    .describe('The time between searches for objects with the TTL label. `0` turns the label off.'),
  deletionLimit: wholeNumber(0, 1_000_000_000)
    .prefault('1000')
    .describe('A pass of one policy that would delete more objects than this waits for an operator.'),
  deletionShare: wholeNumber(0, 100)
    .prefault('50')
    .describe("So does one that would delete more than this percentage of the policy's objects."),
  deletionShareFrom: wholeNumber(0, 1_000_000_000)
    .prefault('100')
    .describe('Up to this many deletions, the percentage does not count.'),
};

const HISTORY = {
  history: toggle()
    .prefault('false')
    .describe('Whether the `history` service is part of the installation. Set it for every service.'),
  transitions: toggle()
    .prefault('false')
    .describe('Publish transitions to `bylaw.violations` even without history.'),
  clusterName: text()
    .prefault('default')
    .describe('Names this cluster in transitions. Clusters that share a database need different names.'),
  historyDatabaseUrl: url('postgres', 'postgresql')
    .optional()
    .describe('PostgreSQL. Without it, history is kept by PGlite in the directory below.'),
  historyDirectory: text()
    .prefault('.bylaw/history')
    .describe("PGlite's directory, which only one process may use."),
  historyRetention: duration()
    .prefault('90d')
    .describe('How long transitions and resolved violations are kept. `0` keeps them for ever.'),
  historyRepairInterval: duration()
    .prefault('10m')
    .describe('The time between comparisons with the cluster while no gap is known. `0` turns those off.'),
  historyPort: port().prefault('8080').describe('The HTTP port of the API and the console.'),
  historyUrl: url('http', 'https')
    .optional()
    .describe('Where people reach that port: for links in notifications, and for `bylaw history`.'),
};

export const SETTING_GROUPS = {
  Process: PROCESS,
  Queues: QUEUES,
  Policies: POLICIES,
  Images: IMAGES,
  'Admission and controller': ADMISSION,
  Reporting: REPORTING,
  Cleanup: CLEANUP,
  History: HISTORY,
};

export const settingsSchema = z.object({
  ...PROCESS,
  ...QUEUES,
  ...POLICIES,
  ...IMAGES,
  ...ADMISSION,
  ...REPORTING,
  ...CLEANUP,
  ...HISTORY,
});
