/** The API that a page gets by linking libtracepipe. */

export interface SessionOptions {
  /** Each is `Name[:keywords[:level[:key=value;...]]]`. By default, every provider and CPU samples. */
  providers?: string[];
  /** The most memory for events that wait to be written to the trace; 16 by default. */
  bufferMB?: number;
  /** Whether events carry stacks; true by default. CPU samples always do. */
  stacks?: boolean;
}

export interface Session {
  /** Completes the trace. May be called again, and after the program has ended the session. */
  stop(): Promise<Blob>;
  /** The same, and has the browser save the trace. */
  download(fileName?: string): Promise<Blob>;
  /** Set once the trace is complete. With `error`, it ends early. */
  result?: { events: number; lost: number; error?: Error };
}

export interface CollectOptions extends Omit<SessionOptions, 'providers'> {
  /** 10 by default. */
  durationSeconds?: number;
  extraProviders?: string[];
  /** Only return the trace. */
  skipDownload?: boolean;
}

export interface MetricsOptions extends CollectOptions {
  /** 1 by default. */
  intervalSeconds?: number;
}

/** In patterns, `*` is any text. A function is shown if it passes every list that is given. */
export interface ProfilerOptions {
  /** Names with their namespace; a C++ function's arguments may be left out. */
  include?: string[];
  exclude?: string[];
  /** C++ namespaces and classes, or scopes of registered methods, with those inside them. */
  namespaces?: string[];
  /** The name of the .wasm file, or the path or file name of a registered module. */
  modules?: string[];
  /** Counts the entries that are shown. */
  maxDepth?: number;
  minDurationMs?: number;
  /** Both count from the start of the profiler. */
  startAfterMs?: number;
  stopAfterMs?: number;
  /** Show nothing until this function is entered. */
  startFunction?: string;
  /** Stop when this function returns. */
  stopFunction?: string;
  /** Loading, constructors and main(); true by default. */
  startup?: boolean;
  /** Calls between JavaScript and WebAssembly; false by default. */
  interop?: boolean;
  /** From tp_gc_begin() to tp_gc_end(); true by default. */
  gc?: boolean;
  /** From tp_type_load_begin() to tp_type_load_end(); true by default. */
  typeLoads?: boolean;
  /** By default `console.timeStamp` where it can draw entries, else `performance.measure`. */
  output?: 'auto' | 'measure' | 'timeStamp';
}

/** Set `globalThis.tracepipeConfig`, before the program's script runs. `Module.tracepipeConfig` is laid over it. */
export interface Config {
  /** Variables such as `DOTNET_DiagnosticPorts`. */
  environment?: Record<string, string>;
  /** Starts `tracepipe.startupSession` before the program's constructors. */
  session?: SessionOptions;
  /** Starts the DevTools profiler before the module loads. */
  profiler?: ProfilerOptions;
}

export interface Tracepipe {
  /** False in the production flavour, where everything succeeds and traces are empty. */
  readonly available: boolean;
  /** Resolves once the module has loaded and no tool holds its start. */
  readonly ready: Promise<void>;
  startupSession?: Session;
  startSession(options?: SessionOptions): Promise<Session>;
  collectCpuSamples(options?: CollectOptions): Promise<Blob>;
  collectMetrics(options?: MetricsOptions): Promise<Blob>;
  /** Dials a tool, now and whenever the connection is lost. Resolves on first reaching it. */
  connect(url?: string): Promise<void>;
  /** Reports calls to the browser's Performance panel, in place of any earlier profiler. */
  startProfiler(options?: ProfilerOptions): void;
  stopProfiler(): void;
}

declare global {
  var tracepipe: Tracepipe;
  var tracepipeConfig: Config | undefined;
}
