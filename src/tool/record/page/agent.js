// Runs before every script of a page or worker that `collect --page` records. It keeps V8's profiler
// going, and tells the tool where a .NET runtime is and what it does. It changes no file of the app.
(() => {
  'use strict';

  const MARKER_BYTES = 16;
  const OPCODE_NAME = 0;
  const OPCODE_LENGTH = 1;
  const MAX_OPCODES = 2000;
  // The instructions that run another interpreted method in a new frame.
  const CALLS = /^(call|callvirt\.fast|call\.delegate|call\.vararg|calli|calli\.nat\.dynamic|newobj(_vt|_string|_slow)?(_unopt)?)$/;
  const COLLECTION = /^GC_(MINOR|MAJOR)[^:]*: \(([^)]*)\) time ([\d.]+)ms/;

  /** @type {any} */
  const page = globalThis;
  const send = page.tracepipeReport;
  delete page.tracepipeReport;
  const { stringify } = JSON;
  const { profile, profileEnd } = console;
  const now = performance.now.bind(performance);
  // Whether a runtime has run code that the tool cannot name yet.
  let awaitsNames = false;

  /** @param {string} kind @param {object} fields */
  function report(kind, fields) {
    send(stringify({ kind, unixMs: performance.timeOrigin + now(), ...fields }));
  }

  /**
   * The tool gets a profile when it ends. The next one begins first, since V8 would otherwise stop
   * its profiler, and list all code again to restart it.
   */
  function keepProfiling() {
    let count = 0;
    const title = (/** @type {number} */ number) => `tracepipe ${number}`;
    const rotate = () => {
      profile(title(++count));
      profileEnd(title(count - 1));
    };
    profile(title(count));
    const rotateOnRequest = (/** @type {boolean} */ isLast) => (isLast || !awaitsNames) && rotate();
    Object.defineProperty(page, Symbol.for('tracepipe.rotate'), { value: rotateOnRequest });
    page.addEventListener('beforeunload', rotate);
    page.addEventListener('pagehide', rotate);
  }

  /** Frames, and windows that can reach their opener, share a thread that is profiled already. */
  function hasOwnThread() {
    try {
      return page.top === page.window && !page.opener?.document;
    } catch {
      return true;
    }
  }

  /** Strings in and out of a module's memory. @param {any} exports */
  function textsOf(exports) {
    const bytes = () => new Uint8Array(exports.memory.buffer);
    return {
      /** @param {number} address */
      read: (address) => (address ? new TextDecoder().decode(bytes().slice(address, bytes().indexOf(0, address))) : ''),
      /** @param {string} name @param {(string | number)[]} parameters */
      call(name, ...parameters) {
        const copies = parameters.map((value) => {
          if (typeof value !== 'string') return value;
          const address = exports.malloc(value.length + 1);
          bytes().set(new TextEncoder().encode(`${value}\0`), address);
          return address;
        });
        const result = exports[name](...copies);
        copies.forEach((address, i) => typeof parameters[i] === 'string' && exports.free(address));
        return result;
      },
    };
  }

  /** @param {any} exports */
  function callInstructions(exports) {
    const { read } = textsOf(exports);
    const calls = [];
    for (let opcode = 0; opcode < MAX_OPCODES; opcode++) {
      const name = read(exports.mono_jiterp_get_opcode_info(opcode, OPCODE_NAME));
      const length = exports.mono_jiterp_get_opcode_info(opcode, OPCODE_LENGTH);
      if (CALLS.test(name)) calls.push({ opcode, length, isDirect: name === 'call' });
      // The runtime does not check the number, and this one comes after all the calls.
      if (name === 'call.vararg') return calls;
    }
    return [];
  }

  /** Writes random bytes by which the tool finds the memory. @param {any} exports */
  function markMemory(exports) {
    const marker = crypto.getRandomValues(new Uint8Array(MARKER_BYTES));
    const markerAddress = exports.malloc(MARKER_BYTES);
    new Uint8Array(exports.memory.buffer).set(marker, markerAddress);
    return { marker: [...marker], markerAddress, memoryBytes: exports.memory.buffer.byteLength };
  }

  /** What the tool needs to find the interpreter's frames, and to check how it reads them. @param {any} exports */
  function describeInterpreter(exports) {
    const { call } = textsOf(exports);
    const library = call('mono_wasm_assembly_load', 'System.Private.CoreLib');
    const type = call('mono_wasm_assembly_find_class', library, 'System', 'Object');
    return {
      stackTop: (exports.stackSave ?? exports.emscripten_stack_get_current)(),
      knownMethod: call('mono_wasm_assembly_find_method', type, 'ToString', 0),
      calls: callInstructions(exports),
    };
  }

  /** @param {any} exports */
  function describeRuntime(exports) {
    try {
      if (!(exports.memory.buffer instanceof ArrayBuffer)) return { hasThreads: true };
      const isCompiled = textsOf(exports).call('mono_wasm_getenv', 'MONO_AOT_MODE');
      return { ...markMemory(exports), ...(isCompiled ? { isCompiled: true } : describeInterpreter(exports)) };
    } catch {
      return {}; // the tool says that it does not know this runtime
    }
  }

  /** Has the runtime log its collections, unless the app set up that log for itself. @param {any} exports */
  function logCollections(exports) {
    const { call } = textsOf(exports);
    if (call('mono_wasm_getenv', 'MONO_LOG_LEVEL') || call('mono_wasm_getenv', 'MONO_LOG_MASK')) return false;
    call('mono_wasm_setenv', 'MONO_LOG_LEVEL', 'debug');
    call('mono_wasm_setenv', 'MONO_LOG_MASK', 'gc');
    return true;
  }

  /** @param {string} line */
  function reportCollection(line) {
    const match = COLLECTION.exec(line);
    if (!match) return;
    const kilobytes = (/** @type {RegExp} */ pattern) => Number(pattern.exec(line)?.[1] ?? 0);
    report('collection', {
      isMajor: match[1] === 'MAJOR',
      reason: match[2],
      pauseMs: Number(/stw ([\d.]+)ms/.exec(line)?.[1] ?? match[3]),
      promotedKB: kilobytes(/promoted (\d+)K/),
      oldKB: kilobytes(/major size: \d+K in use: (\d+)K/),
      largeKB: kilobytes(/los size: \d+K in use: (\d+)K/),
    });
  }

  /** Collects downloads apart from the page's own list, which is short and which it may clear. */
  function watchDownloads() {
    /** @type {any[]} */
    const entries = [];
    const observer = new PerformanceObserver((list) => entries.push(...list.getEntries()));
    observer.observe({ type: 'resource' });
    return () => {
      entries.push(...observer.takeRecords());
      return entries.filter((entry) => entry.name.includes('/_framework/'));
    };
  }

  /**
   * Phases overlap, so each moment goes to the one that the start was waiting for.
   * @param {any[]} downloads @param {{ compiled: number, starting: number, started: number }} marks
   */
  function reportStartup(downloads, { compiled, starting, started }) {
    const needed = downloads.filter((entry) => entry.responseEnd <= starting);
    const downloaded = Math.max(0, ...needed.map((entry) => entry.responseEnd));
    const ends = [downloaded, Math.max(downloaded, compiled), starting, started, now()];
    report('startup', {
      downloadBytes: needed.reduce((sum, entry) => sum + entry.transferSize, 0),
      phasesMs: ends.map((end, i) => end - (ends[i - 1] ?? 0)),
    });
  }

  /** Calls back when Blazor has first drawn, or at once in an app without Blazor. @param {() => void} done */
  function afterFirstRender(done) {
    const blazor = page.Blazor?._internal;
    const render = blazor?.renderBatch;
    if (!render) return done();
    let isFirst = true;
    blazor.renderBatch = (/** @type {unknown[]} */ ...parameters) => {
      const result = render(...parameters);
      if (isFirst) done();
      isFirst = false;
      return result;
    };
  }

  /** Some versions list the runtime only once it has loaded everything. @returns {Promise<any>} */
  function registeredRuntime() {
    const list = page.getDotnetRuntime.__list;
    const register = list.registerRuntime.bind(list);
    return new Promise((resolve) => {
      list.registerRuntime = (/** @type {unknown} */ runtime) => {
        resolve(runtime);
        return register(runtime);
      };
    });
  }

  /** Tells what names the runtime's functions: its pack, or a symbol map beside it. @param {any[]} downloads */
  async function reportBuild(downloads) {
    const runtime = page.getDotnetRuntime(0) ?? (await registeredRuntime());
    const { resources, debugLevel } = runtime.getConfig();
    const hash = /"sha256-([^"]+)"/.exec(stringify(resources.wasmNative));
    report('build', {
      version: runtime.runtimeBuildInfo.productVersion,
      sha256: hash && [...atob(hash[1])].map((character) => character.charCodeAt(0)),
      isDebug: Boolean(debugLevel) && Object.keys(resources.pdb ?? {}).length > 0,
    });

    const symbols = resources.wasmSymbols;
    const name = Array.isArray(symbols) ? symbols[0]?.name : Object.keys(symbols ?? {})[0];
    const module = downloads.find((entry) => /dotnet\.native.*\.wasm/.test(entry.name));
    if (!name || !module) return;
    const response = await fetch(new URL(name, module.name));
    if (response.ok) report('symbols', { text: await response.text() });
  }

  /**
   * Returns what to do with the instance of a module that has these imports, if it is .NET's.
   * @param {any} imports @param {() => any[]} downloads
   */
  function watchRuntime(imports, downloads) {
    const log = imports?.env?.mono_wasm_trace_logger;
    if (!log) return undefined;
    let isOurLog = false;
    let read = (/** @type {number} */ address) => String(address);
    imports.env.mono_wasm_trace_logger = (/** @type {number[]} */ ...parameters) => {
      const [, level, message] = parameters;
      reportCollection(read(message));
      if (!isOurLog || !/^(debug|info)$/.test(read(level))) log(...parameters);
    };

    return (/** @type {any} */ instance) => {
      const { exports } = instance;
      const compiled = now();
      awaitsNames = true;
      read = textsOf(exports).read;
      // Their metadata names code that was compiled ahead of time. Most arrive after the start.
      /** @type {object[] | undefined} */
      let earlyAssemblies = [];
      const addAssembly = (/** @type {number} */ name, /** @type {number} */ address, /** @type {number} */ size) => {
        const assembly = { address: address >>> 0, size };
        if (earlyAssemblies) earlyAssemblies.push(assembly);
        else report('assembly', assembly);
        return exports.mono_wasm_add_assembly(name, address, size);
      };
      const start = (/** @type {unknown[]} */ ...parameters) => {
        const starting = now();
        isOurLog = logCollections(exports);
        exports.mono_wasm_load_runtime(...parameters);
        const marks = { compiled, starting, started: now() };
        report('runtime', { ...describeRuntime(exports), assemblies: earlyAssemblies });
        earlyAssemblies = undefined;
        const goOn = () => (awaitsNames = false);
        reportBuild(downloads()).then(goOn, goOn);
        afterFirstRender(() => reportStartup(downloads(), marks));
      };
      // .NET 9 and later check how many parameters an export takes.
      Object.defineProperty(start, 'length', { value: exports.mono_wasm_load_runtime.length });
      Object.defineProperty(instance, 'exports', { value: { ...exports, mono_wasm_add_assembly: addAssembly, mono_wasm_load_runtime: start } });
    };
  }

  function watchModules() {
    const downloads = watchDownloads();
    for (const name of ['instantiate', 'instantiateStreaming']) {
      const original = page.WebAssembly[name];
      page.WebAssembly[name] = (/** @type {any[]} */ ...parameters) => {
        const adopt = watchRuntime(parameters[1], downloads);
        const result = original(...parameters);
        if (!adopt) return result;
        return result.then((/** @type {any} */ made) => {
          adopt(made.instance ?? made);
          return made;
        });
      };
    }
  }

  if (hasOwnThread()) keepProfiling();
  if (send) watchModules();
})();
//# sourceURL=tracepipe-agent.js
