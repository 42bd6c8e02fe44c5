// What the library's scripts use of the program's script, in whose scope they run.

declare const Module: Record<string, any>;
declare const wasmMemory: WebAssembly.Memory;
declare const wasmTable: WebAssembly.Table;
declare const tracepipeHost: typeof import('./main.js').library;
declare const tracepipeNameAt: typeof import('./names.js').tracepipeNameAt;
declare const tracepipeNameOf: typeof import('./names.js').tracepipeNameOf;

/** With JSPI it has no states. */
declare const Asyncify: { State?: { Rewinding: number }; state: number; handleSleep(begin: unknown): unknown };

declare var callMain: (...args: unknown[]) => unknown;
declare var _setThrew: (...args: unknown[]) => unknown;
declare var instantiateAsync: (
  binary: unknown,
  file: string,
  imports: Record<string, Record<string, unknown>>,
  callback?: (result: WebAssembly.WebAssemblyInstantiatedSource) => void,
) => Promise<any>;

// Exported by src/library/os/browser_*.c and src/library/tracer/browser/.
declare function _tp_browser_serve(): void;
declare function _tp_hook_depth(): number;
declare function _tp_hook_unwind(depth: number): void;
declare function _tp_page_allocate(size: number): number;
declare function _tp_page_start(moduleName: number, environment: number): void;
declare function _tp_page_settle(): void;
declare function _tp_page_suspend(): void;
declare function _tp_page_resume(): void;
declare function _tp_page_is_held(): boolean;
declare function _tp_page_add_port(port: number): number;
declare function _tp_page_start_session(providers: number, bufferBytes: number, hasStacks: boolean, channel: number): number;
declare function _tp_page_stop_session(session: number): void;
declare function _tp_devtools_observe(observes: boolean): void;
declare function _tp_devtools_describe(address: number): void;
