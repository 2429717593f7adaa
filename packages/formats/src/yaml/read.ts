import { loadAll, YAMLException, type State } from 'js-yaml';
import { isJsonObject, setOwnValue, type Json } from '../json.ts';
import { spend } from '../meter.ts';
import { chargeMarks } from '../text.ts';
import { fillEmptyItems, removeFillers } from './empty-items.ts';
import { YamlError } from './error.ts';
import { SizeGuard, YAML_LIMITS } from './limits.ts';
import { entriesOf, nodeListener, type YamlListener, type YamlNode } from './nodes.ts';
import { kubectlSchema } from './schema.ts';

/** Reads YAML or JSON as kubectl does: of a repeated key the last counts. An empty document is null. */
export function parseYamlDocuments(text: string): Json[] {
  spend(text.length >> 2);
  chargeMarks(text, '{[,-?\n', 4);
  const guard = new SizeGuard();
  const merging = /<<\s*:/.test(text) ? nodeListener(mergeInOrder) : undefined;
  const documents = loadDocuments(text, (event, state) => {
    guard.listener(event, state);
    merging?.(event, state);
    if (event === 'close') refuseMapAsKey(state);
  });
  guard.checkAliases(documents, text);
  return documents;
}

/** The first document of a text, or null if it has none. */
export function parseYaml(text: string): Json {
  return parseYamlDocuments(text)[0] ?? null;
}

/**
 * This needs js-yaml 4. Like kubectl, it lets quoted text and flow collections continue at any indentation, which
 * YAML 1.2 forbids, and which js-yaml 5 and the `yaml` package refuse.
 */
export function loadDocuments(text: string, listener: YamlListener): Json[] {
  const options = {
    schema: kubectlSchema(),
    json: true,
    maxDepth: YAML_LIMITS.depth,
    maxTotalMergeKeys: YAML_LIMITS.aliasedValues,
    listener,
  };
  try {
    const stream = asOneStream(text);
    const filled = fillEmptyItems(stream);
    const documents = loadAll(filled, null, options) as Json[];
    if (filled !== stream) removeFillers(documents);
    return documents;
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const { reason, mark } = error;
    throw new YamlError(reason, { line: mark.line + 1, column: mark.column + 1 });
  }
}

/** kubectl also reads files that were joined, each with its byte order mark, and JSON objects in a row, as from jq. */
function asOneStream(text: string): string {
  const unmarked = text.replace(/^\ufeff/gm, '');
  return /^\s*\{\s*"/.test(unmarked) ? unmarked.replace(/\}[\r\n]+(?=\{)/g, '$&--- ') : unmarked;
}

/** An unquoted `{{ x }}` is a map whose key is a map, which the library turns into text. */
function refuseMapAsKey({ kind, result, line, position, lineStart }: State): void {
  if (kind === 'mapping' && Object.hasOwn(result as object, '[object Object]')) {
    throw new YamlError('a key cannot be a map', { line: line + 1, column: position - lineStart + 1 });
  }
}

/** In YAML a map's own keys always beat merged ones. For kubectl, whichever is written later wins. */
function mergeInOrder(node: YamlNode): void {
  const map = node.value;
  if (!isJsonObject(map) || !node.children.some(({ isMergeKey }) => isMergeKey)) return;
  for (const [key, written] of entriesOf(node)) {
    if (!written) continue;
    const sources = key.isMergeKey ? [written.value].flat() : [{ [String(key.value)]: written.value }];
    for (const source of sources.filter(isJsonObject).reverse()) {
      for (const [name, value] of Object.entries(source)) setOwnValue(map, name, value);
    }
  }
}
