import { SCAN_REQUESTS, type Scan, type ScanRequest } from '@bylaw/api';
import { apiOutage, WELL_KNOWN } from '@bylaw/cluster';
import { jsonEquals } from '@bylaw/formats';
import { consume, Postponement, ScanProgress, type Handling } from '@bylaw/messaging';
import { NO_POLICY } from '@bylaw/policies';
import type { ServiceContext } from '@bylaw/runtime';
import type { AuditThrottle } from '../requests/audit-throttle.ts';
import { scanPage } from './scan-page.ts';
import type { Scanner } from './scanner.ts';
import { startScan } from './start-scan.ts';

/** Each page in hand is held in memory, and shares the processor with live audits. */
const PAGES_AT_ONCE = 2;
/** A kind that fails this often, as when its conversion webhook is down, is still retried but holds up no scan. */
const PATIENT_ATTEMPTS = 3;

export function consumeScans(context: ServiceContext, audits: AuditThrottle, scanner: Scanner): void {
  const { keys } = scanner;
  const handle = async (message: ScanRequest, handling: Handling): Promise<void> => {
    const { scan } = message;
    try {
      await catchUp(scanner, scan);
      await (message.type === 'start' ? startScan(scanner, scan) : scanPage(scanner, message, handling));
    } catch (thrown) {
      const isGivenUp = handling.isLastAttempt || (handling.attempt >= PATIENT_ATTEMPTS && !scan.awaited);
      if (message.type === 'page' && isGivenUp) {
        const place = { kind: `${message.apiVersion}/${message.kind}`, page: message.page };
        await new ScanProgress(keys, scan.id).finished({
          ...place,
          last: true,
          resources: 0,
          skipped: String(thrown),
        });
      }
      throw thrown;
    }
  };
  consume(
    context,
    SCAN_REQUESTS,
    (message, handling) => audits.whileScanning(() => handle(message, handling)),
    { concurrency: PAGES_AT_ONCE, outage: apiOutage(scanner.cluster) },
  );
}

/** This worker's watches may be behind those of the controller, which saw the change that led to the scan. */
async function catchUp(
  { policies, cluster }: Scanner,
  { changed, deleted, namespace: name }: Scan,
): Promise<void> {
  for (const reference of changed) await policies.seen(reference);
  for (const reference of deleted) await policies.seenGone(reference);
  if (!name) return;
  const stored = await cluster.api.find({ ...WELL_KNOWN.namespaces, name }, { metadataOnly: true });
  const watched = await policies.lookups.namespace({ name }, NO_POLICY);
  if (stored && !jsonEquals(stored.metadata?.labels, watched?.metadata?.labels)) {
    throw new Postponement("the watch has yet to bring the namespace's labels");
  }
}
