import { createHash } from 'node:crypto';
import {
  Bytes,
  BYTES,
  charged,
  DYN,
  fail,
  func,
  STRING,
  toJson,
  withDoubles,
  type Library,
  type Value,
} from '@bylaw/cel';
import { decodeCertificate, goJson, parseJson, parseYaml, spend, YamlError } from '@bylaw/formats';

/** As large as a request can be. */
const MAX_DECOMPRESSED_BYTES = 8 * 1024 * 1024;
/** Setting up zlib takes as long as this many steps. */
const ZLIB_STEPS = 200;

function unmarshal(text: string): Value {
  const parsed = parseJson(text);
  return parsed === undefined ? fail('failed to unmarshal: the text is not JSON') : withDoubles(parsed);
}

function readYaml(text: string): Value {
  try {
    return withDoubles(parseYaml(text));
  } catch (thrown) {
    if (thrown instanceof YamlError) fail(`failed to parse YAML: ${thrown.message}`);
    throw thrown;
  }
}

function gunzip({ buffer }: Bytes): string {
  try {
    return process
      .getBuiltinModule('node:zlib')
      .gunzipSync(buffer, { maxOutputLength: MAX_DECOMPRESSED_BYTES })
      .toString();
  } catch (thrown) {
    // The attempt may have come as far as the limit.
    spend(MAX_DECOMPRESSED_BYTES >> 8);
    return fail(`failed to decompress: ${thrown instanceof Error ? thrown.message : String(thrown)}`);
  }
}

export const encodings: Library = () => [
  ...['md5', 'sha1', 'sha256'].flatMap((algorithm) =>
    [algorithm, `hash.${algorithm}`].map((name) =>
      func(name, [STRING], STRING, (text) => createHash(algorithm).update(charged(text)).digest('hex')),
    ),
  ),
  func('json.unmarshal', [STRING], DYN, unmarshal),
  func('json.marshal', [DYN], STRING, (value) => goJson(toJson(value))),
  func('yaml.parse', [STRING], DYN, readYaml),
  func('gzip.compress', [DYN], BYTES, (text) => {
    spend(ZLIB_STEPS);
    return new Bytes(
      process
        .getBuiltinModule('node:zlib')
        .gzipSync(typeof text === 'string' ? charged(text) : fail('gzip.compress takes a string')),
    );
  }),
  func('gzip.decompress', [BYTES], STRING, (bytes) => {
    spend(ZLIB_STEPS);
    return charged(gunzip(bytes));
  }),
  func('x509.decode', [STRING], DYN, decodeCertificate),
];
