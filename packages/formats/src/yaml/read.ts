import { constructFromEvents, EVENT_ID, parseEvents, YAMLException, type Event } from 'js-yaml';
import type { Json } from '../json.ts';
import { spend } from '../meter.ts';
import { chargeMarks } from '../text.ts';
import { kubectlSchema } from './schema.ts';

export const YAML_LIMITS = {
  aliases: 10_000,
  /** Values in one document once its aliases are written out. A few dozen aliases can make billions. */
  expandedValues: 1_000_000,
  depth: 200,
} as const;

export class YamlError extends Error {
  constructor(
    readonly reason: string,
    /** Counted from 1. */
    readonly position?: { readonly line: number; readonly column: number },
  ) {
    super(position ? `line ${position.line}, column ${position.column}: ${reason}` : reason);
  }
}

/** Reads YAML or JSON as kubectl does: of a repeated key the last counts. An empty document is null. */
export function parseYamlDocuments(text: string): Json[] {
  spend(text.length >> 2);
  chargeMarks(text, '{[,-?\n', 4);
  try {
    const events = parseEvents(text, { maxDepth: YAML_LIMITS.depth });
    refuseMapsAsKeys(text, events);
    const documents = constructFromEvents(events, {
      source: text,
      schema: kubectlSchema(),
      json: true,
      maxAliases: YAML_LIMITS.aliases,
      maxTotalMergeKeys: YAML_LIMITS.expandedValues,
    }) as Json[];
    if (events.some((event) => event.type === EVENT_ID.ALIAS)) {
      for (const document of documents) expandedSize(document, new Map());
    }
    return documents;
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const { reason, mark } = error;
    throw new YamlError(reason, mark && { line: mark.line + 1, column: mark.column + 1 });
  }
}

/** The first document of a text, or null if it has none. */
export function parseYaml(text: string): Json {
  return parseYamlDocuments(text)[0] ?? null;
}

/** An unquoted `{{ x }}` is a map whose key is a map. The library refuses it too, but without a position. */
function refuseMapsAsKeys(text: string, events: readonly Event[]): void {
  const outer = events.find(
    (event, index) => event.type === EVENT_ID.MAPPING && events[index + 1]?.type === EVENT_ID.MAPPING,
  );
  if (outer?.type === EVENT_ID.MAPPING) YAMLException.throwAt(text, outer.start, 'a key cannot be a map');
}

const BEING_MEASURED = -1;

function expandedSize(value: Json | undefined, sizes: Map<object, number>): number {
  if (typeof value !== 'object' || value === null) return 1;
  const known = sizes.get(value);
  if (known === BEING_MEASURED) throw new YamlError('an anchor contains an alias of itself');
  if (known !== undefined) return known;

  sizes.set(value, BEING_MEASURED);
  let size = 1;
  for (const child of Object.values(value)) size += expandedSize(child, sizes);
  if (size > YAML_LIMITS.expandedValues) {
    const limit = YAML_LIMITS.expandedValues.toLocaleString('en-US');
    throw new YamlError(`aliases expand a document past the limit of ${limit} values`);
  }
  sizes.set(value, size);
  return size;
}
