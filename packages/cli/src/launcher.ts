#!/usr/bin/env node
// Runs the bundled program from the bytecode that the build saved, since compiling is a third of a short command.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { Script } from 'node:vm';

const folder = dirname(import.meta.filename);
const filename = join(folder, 'program.js');
/** Bytecode suits only the Node that made it. Any other compiles the source. */
const bytecode = join(folder, `program.${process.version}-${process.platform}-${process.arch}.bytecode`);

const cachedData = existsSync(bytecode) ? readFileSync(bytecode) : undefined;
const script = new Script(readFileSync(filename, 'utf8'), { filename, cachedData });
if (process.env.SAVE_BYLAW_BYTECODE)
  process.on('exit', () => writeFileSync(bytecode, script.createCachedData()));

const start = script.runInThisContext() as (require: NodeJS.Require, filename: string) => void;
start(createRequire(filename), filename);
