// TraceEvent's reading of a trace, through tests/judge. A suite that uses it needs "dotnet".
import { join } from 'node:path';
import { project, runOk } from './tool.mjs';

/** @type {string | undefined} */
let built;

/** The judge's assembly, built on first use. */
export const judgeAssembly = () => (built ??= join(project('tests/judge'), 'judge.dll'));

/** Parses a JSON value a line. @param {string} text */
export const jsonLines = (text) => text.split('\n').filter(Boolean).map((line) => JSON.parse(line));

/** Runs a subcommand, and returns its JSON lines. @param {string[]} args */
export const judge = (...args) => jsonLines(runOk('dotnet', [judgeAssembly(), ...args]).stdout);

/** `{complete, error, events, lost, out_of_order, by_type, threads}`. @param {string} file */
export const judgeCount = (file) => judge('count', file)[0];

/** Every event in time order, with its `fields` and raw `stack`. @param {string} file */
export const judgeEvents = (file) => judge('events', file);
