// Runs before every script of a page that tracepipe serves, and connects its runtime to the tool.
(() => {
  'use strict';

  const TURN_MS = 20;
  const HOLD_TURNS = 500;
  const SETTLE_TURNS = 100;
  const CONNECT_TURNS = 250;
  const DOTNET_POLL_MS = 100;
  // In a command's header: the set and the id, as one big-endian number.
  const COMMAND_OFFSET = 16;
  const RESUME_RUNTIME = 0x0401;

  /** @type {any} */
  const page = globalThis;
  if (!page.document) return;
  // With --page, the browser runs this script in a page from another server.
  const start = page.tracepipeBridge?.start ?? document.currentScript?.dataset.start;
  const server = page.tracepipeBridge?.server ?? `${location.protocol.replace('http', 'ws')}//${location.host}`;
  const address = `${server}/diagnostics`;

  /**
   * Waits in short steps, so that time in which the page is busy hardly counts.
   * @param {number} turns
   */
  async function pause(turns) {
    for (let turn = 0; turn < turns; turn++) {
      await new Promise((resolve) => setTimeout(resolve, TURN_MS));
    }
  }

  /** Settles when the tool sends ResumeRuntime, which .NET without threads does not wait for. */
  function resumed() {
    const original = page.WebSocket;
    return new Promise((resolve) => {
      /** @param {MessageEvent} message */
      const inspect = async (message) => {
        const command = new DataView(await new Blob([message.data]).arrayBuffer());
        if (command.getUint16(COMMAND_OFFSET) === RESUME_RUNTIME) resolve(undefined);
      };
      page.WebSocket = new Proxy(original, {
        construct(target, parameters, subclass) {
          const socket = Reflect.construct(target, parameters, subclass);
          if (parameters[0] === address) socket.addEventListener('message', inspect);
          return socket;
        },
      });
    });
  }

  /**
   * connectDSRouter throws until the runtime's diagnostic server has had its first turn.
   * @param {any} runtime
   */
  async function connect(runtime) {
    for (let attempt = 0; ; attempt++) {
      try {
        return runtime.connectDSRouter(address);
      } catch (error) {
        if (attempt === CONNECT_TURNS) throw error;
        await pause(1);
      }
    }
  }

  /**
   * .NET calls a library's initializer once all is downloaded, and waits for it before Main.
   * @param {any} config @param {() => unknown} onRuntimeReady
   */
  function beforeMain(config, onRuntimeReady) {
    (config.resources.modulesAfterRuntimeReady ??= []).push({ name: 'tracepipe', moduleExports: { onRuntimeReady } });
  }

  /**
   * .NET 10 starts one more endless chain of polls whenever its diagnostic server is woken, which
   * brings a recorded page to a halt in seconds. So each poll cancels the one that is waiting.
   * @param {any} module Emscripten's
   */
  function keepOnePoll(module) {
    const schedule = module?.safeSetTimeout;
    if (!schedule) return;
    const waiting = new WeakMap();
    module.safeSetTimeout = (/** @type {() => void} */ callback, /** @type {number} */ delayMs) => {
      const timer = schedule(callback, delayMs);
      if (delayMs === DOTNET_POLL_MS) {
        clearTimeout(waiting.get(callback));
        waiting.set(callback, timer);
      }
      return timer;
    };
  }

  /** @param {any} runtime */
  function attach(runtime) {
    if (!runtime.connectDSRouter) {
      new WebSocket(`${server}/.tracepipe/no-diagnostics`);
      return;
    }
    const config = runtime.getConfig();
    beforeMain(config, () => keepOnePoll(runtime.Module));
    const ownPort = config.environmentVariables?.DOTNET_DiagnosticPorts ?? '';
    if (/^wss?:/.test(ownPort)) {
      const isOurs = new URL(ownPort.split(/[,;]/)[0]).port === new URL(server).port;
      if (!isOurs) new WebSocket(`${server}/.tracepipe/other-port`);
      return;
    }

    if (start === 'settled') {
      beforeMain(config, () => void pause(SETTLE_TURNS).then(() => connect(runtime)));
      return;
    }
    if (start === 'held') {
      const released = Promise.race([resumed(), pause(HOLD_TURNS)]);
      beforeMain(config, () => released);
    }
    queueMicrotask(() => connect(runtime));
  }

  /**
   * Editing dotnet.js would break the page's integrity hashes, so the runtime is met as it adds
   * itself to the list behind getDotnetRuntime. Should that list change, asking is merely later.
   * @param {any} getRuntime
   */
  async function awaitRuntime(getRuntime) {
    const list = getRuntime.__list;
    if (list?.registerRuntime) {
      const register = list.registerRuntime.bind(list);
      list.registerRuntime = (/** @type {any} */ runtime) => {
        const id = register(runtime);
        attach(runtime);
        return id;
      };
      return;
    }
    while (!getRuntime(0)) await pause(1);
    attach(getRuntime(0));
  }

  Object.defineProperty(page, 'getDotnetRuntime', {
    configurable: true,
    set(getRuntime) {
      delete page.getDotnetRuntime;
      page.getDotnetRuntime = getRuntime;
      queueMicrotask(() => awaitRuntime(getRuntime));
    },
  });

  // libtracepipe reads tracepipeConfig, to which the page may assign settings of its own.
  const port = start === 'held' ? address : `${address},nosuspend`;
  let libraryConfig = { environment: { DOTNET_DiagnosticPorts: port } };
  Object.defineProperty(page, 'tracepipeConfig', {
    configurable: true,
    get: () => libraryConfig,
    set(own) {
      libraryConfig = { ...own, environment: { DOTNET_DiagnosticPorts: port, ...own?.environment } };
    },
  });
})();
